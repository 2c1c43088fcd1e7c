"""What a program needs to run cases without pytest, as the mutant matrix does. The rest of the package is private."""

from conformance.obstacles import Unusable as Unusable
from conformance.processes.adapter import Adapter as Adapter
from conformance.processes.adapter import Server as Server
from conformance.processes.adapter import Tier as Tier
from conformance.processes.launch import Child as Child
from conformance.processes.launch import Launch as Launch
from conformance.protocol.advertised import Advertised as Advertised
from conformance.protocol.rules import RULES as RULES
from conformance.protocol.rules import UNOBSERVABLE as UNOBSERVABLE
from conformance.protocol.rules import Kind as Kind
from conformance.protocol.rules import Rule as Rule
from conformance.protocol.rules import Subject as Subject
from conformance.protocol.rules import blamed as blamed
from conformance.runner.accounts import lending as lending
from conformance.runner.catalogue import all_cases as all_cases
from conformance.runner.catalogue import cases_for as cases_for
from conformance.runner.first_describe import first_describe as first_describe
from conformance.runner.result import CaseResult as CaseResult
from conformance.runner.run import run_case as run_case
from conformance.runner.settings import BadOption as BadOption
from conformance.runner.settings import Settings as Settings
from conformance.runner.settings import parse_settings as parse_settings
from conformance.world.case import Case as Case
