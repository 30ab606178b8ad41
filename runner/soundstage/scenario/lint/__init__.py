"""The faults in a scenario's world and checks that show without running it."""

from soundstage.core.errors import Problem
from soundstage.scenario.lint.checks import lint_checks
from soundstage.scenario.lint.findings import Findings
from soundstage.scenario.lint.script import lint_script
from soundstage.scenario.lint.world import lint_world
from soundstage.scenario.scenario import Scenario


def lint(scenario: Scenario) -> list[Problem]:
    findings = Findings(scenario)
    lint_world(findings)
    lint_checks(findings)
    lint_script(findings)
    return findings.problems
