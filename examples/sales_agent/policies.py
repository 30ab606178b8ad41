"""Retrieval: the paragraphs of `policies.md` that share the most words with the customer's question."""

import os
import re
from pathlib import Path

POLICIES = Path(__file__).with_name("policies.md").read_text(encoding="utf-8").strip().split("\n\n")
MAX_POLICIES = int(os.environ.get("SALES_MAX_POLICIES", "2"))
COMMON_WORDS = {"order", "that", "this", "with", "your", "from", "have", "what", "when", "within"}


def relevant_policies(question: str) -> list[str]:
    asked = keywords(question)
    scores = {policy: len(asked & keywords(policy)) for policy in POLICIES}
    best = sorted(POLICIES, key=lambda policy: -scores[policy])
    return [policy for policy in best[:MAX_POLICIES] if scores[policy] > 0]


def keywords(text: str) -> set[str]:
    words = re.findall(r"[a-z]{4,}", text.lower())
    return {word.removesuffix("s") for word in words} - COMMON_WORDS
