"""What a program needs to run cases without pytest, as the mutant matrix does. The rest of the package is private."""

from conformance.obstacles import Unusable
from conformance.processes.adapter import Adapter, Tier
from conformance.processes.launch import Child, Launch
from conformance.protocol.rules import RULES, Kind, Rule
from conformance.protocol.unobservable import UNOBSERVABLE
from conformance.runner.catalogue import all_cases
from conformance.runner.first_describe import first_describe
from conformance.runner.result import CaseResult
from conformance.runner.run import run_case
from conformance.runner.settings import BadOption, parse_settings
from conformance.world.case import Case

__all__ = [
    "RULES",
    "UNOBSERVABLE",
    "Adapter",
    "BadOption",
    "Case",
    "CaseResult",
    "Child",
    "Kind",
    "Launch",
    "Rule",
    "Tier",
    "Unusable",
    "all_cases",
    "first_describe",
    "parse_settings",
    "run_case",
]
