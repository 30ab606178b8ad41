"""An agent on the `openai` SDK whose user message says what it does. It replies with all that it got."""

import asyncio
import json
import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import openai

client = openai.OpenAI()


def asking(text, system=None):
    messages = [
        {"role": "system", "content": system or os.environ["PROMPT"]},
        {"role": "user", "content": text},
    ]
    return {"model": "m", "messages": messages}


def ask(text, system=None, **options):
    return client.chat.completions.create(**asking(text, system), **options).choices[0].message.content


def sync_stream(text):
    got = []
    try:
        for chunk in client.chat.completions.create(**asking(text), stream=True):
            got.append(chunk.to_dict())
    except openai.APIError as error:
        got.append(error.message)
    return got


async def async_stream(text):
    got = []
    async with openai.AsyncOpenAI() as own:
        try:
            async for chunk in await own.chat.completions.create(**asking(text), stream=True):
                got.append(chunk.to_dict())
        except openai.APIError as error:
            got.append(error.message)
    return got


def streams(task):
    return [[sync_stream(text), asyncio.run(async_stream(text))] for text in ("accents", "failing")]


def held(task):
    """The stand-in holds its second event back until it is asked to go on."""
    chunks = client.chat.completions.create(**asking("held"), stream=True)
    first = next(chunks).choices[0].delta.content
    return [first, ask("go on"), *(chunk.choices[0].delta.content for chunk in chunks)]


def parallel(task):
    questions = [f"question {number}" for number in range(20)][:: int(os.environ["DIRECTION"])]
    with ThreadPoolExecutor(8) as pool:
        return all(
            got == f"re: {text}" for text, got in zip(questions, pool.map(ask, questions), strict=True)
        )


def volatile(task):
    return ask(
        "hi", f"Run {uuid.uuid4()} in /tmp/{uuid.uuid4().hex} on {os.environ['DAY']}. {task.workspace}"
    )


def repeated(task):
    got = []
    for _ in range(int(os.environ["TIMES"])):
        try:
            got.append(ask("again", "Count."))
        except openai.BadRequestError:
            got.append("swallowed")
    return got[:2]


def secrets(task):
    key = os.environ.get("CRM_TOKEN", "")
    sent = {"extra_query": {"key": key}, "extra_headers": {"api-key": key}} if key else {}
    text = "".join(chunk["choices"][0]["delta"]["content"] for chunk in sync_stream("split secret"))
    return [ask("zipped secret", **sent), text]


def run(task):
    return json.dumps(globals()[task.message](task), ensure_ascii=False)
