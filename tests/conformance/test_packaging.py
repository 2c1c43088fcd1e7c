"""The wheel, installed in a new venv and used from a project that does everything it can to get in the way."""

import pytest

from tests.conformance.support import run

OWN_PACKAGES = {"conformance/__init__.py": "OWNER = 'host'", "mutants/__init__.py": "OWNER = 'host'"}
HOSTILE = OWN_PACKAGES | {
    "pytest.ini": "[pytest]\naddopts = -k nothing --no-such-flag checks\ntestpaths = checks\n"
    "python_files = check_*.py\npythonpath = .",
    "conftest.py": "import no_such_module",
    "checks/check_host.py": "def test_host(): assert False",
}


@pytest.mark.parametrize(
    "command_line",
    [
        "pytest --adapter=brigade-adapter-fs",
        "pytest --adapter brigade-adapter-fs",
        "pytest --adapter=brigade-adapter-fs -n 2",
        "python -m pytest --adapter=brigade-adapter-fs",
        "python -m pytest --adapter brigade-adapter-fs -n 2",
        "bap-conformance --adapter=brigade-adapter-fs -v",
    ],
)
def test_the_suite_runs_in_place_of_the_hosts_tests(use, installed, command_line):
    done = use(HOSTILE, f"{command_line} --bap-case=C-01,C-18")

    assert done.returncode == 0, done.stdout
    assert "Verdict: partial, so no certificate (default tier; 2 passed, 0 failed" in done.stdout
    assert f"rootdir: {installed.parent.resolve()}" in done.stdout


def test_the_adapter_may_be_named_in_the_hosts_addopts(use):
    addopts = "[pytest]\naddopts = --adapter brigade-adapter-fs -k nothing --bap-case=C-01"

    done = use(HOSTILE | {"pytest.ini": addopts}, "pytest")

    assert done.returncode == 0, done.stdout
    assert "(default tier; 1 passed" in done.stdout


def test_the_console_script_runs_where_pytest_itself_would_refuse(use):
    files = {"pytest.ini": "[pytest]\nrequired_plugins = no-such-plugin"}

    done = use(files, "bap-conformance --adapter=brigade-adapter-fs --bap-case=C-01")

    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "command_line",
    [
        "bap-conformance --adapter=brigade-adapter-fs --bap-case=C-01 -n1",
        "bap-schema describe.response",
        "bap-mutants run noack describe",
        "bap-mutants check --case C-18 -n2 noack long-lockout",
    ],
)
def test_the_console_scripts_run_where_pythonpath_leads_to_packages_named_as_ours(installed, tmp_path, command_line):
    for package in ("conformance", "mutants"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").touch()
    program, *arguments = command_line.split()

    done = run([installed / program, *arguments], tmp_path, PYTHONPATH=".")

    assert done.returncode == 0, done.stdout


def test_a_plain_run_imports_none_of_our_packages(use):
    test = """
import sys
def test_host():
    assert "pytest_bap" in sys.modules
    assert not {"adapter_fs", "conformance", "mutants", "msgspec"} & sys.modules.keys()
    import conformance, mutants
    assert conformance.OWNER == mutants.OWNER == "host"
"""
    done = use(OWN_PACKAGES | {"pytest.ini": "[pytest]\npythonpath = .", "test_host.py": test}, "pytest")

    assert done.returncode == 0, done.stdout
    assert "1 passed" in done.stdout
    assert "BAP/1" not in done.stdout


OWN_OPTION = {
    "conftest.py": "def pytest_addoption(parser): parser.addoption('--adapter', default='sqlite')",
    "test_host.py": "def test_host(pytestconfig): print('uses', pytestconfig.getoption('--adapter'))",
}


def test_a_conftests_own_adapter_option_works_in_a_plain_run(use):
    done = use(OWN_OPTION, "pytest -s")

    assert done.returncode == 0, done.stdout
    assert "uses sqlite" in done.stdout


def test_help_lists_the_options(use):
    assert "--adapter-shared-env=NAME" in use({}, "pytest --help").stdout


def test_another_of_our_options_asks_for_the_adapter(use):
    done = use({}, "pytest --bap-slow")

    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "--bap-slow needs --adapter=CMD" in done.stdout


@pytest.mark.parametrize("folder", ["harness", "conformance", "mutants"])
def test_a_projects_own_folder_without_an_init_file_can_be_imported(use, folder):
    test = f"from {folder} import mine\ndef test_host(): assert mine.OWNER == 'host'"
    files = {f"{folder}/{name}.py": "OWNER = 'host'" for name in ("cli", "mine", "options", "plugin")}

    own = use(files | {"test_host.py": test}, "python -m pytest")
    ours = use({}, "python -m pytest --adapter=brigade-adapter-fs --bap-case=C-01")

    assert use({}, "python -m mutants list").returncode == 0
    assert (own.returncode, ours.returncode) == (0, 0), own.stdout + ours.stdout


@pytest.mark.parametrize("workers", [0, 1])
def test_another_txtar_changes_neither_the_verdict_nor_the_script(use, tmp_path, workers):
    adapter = '["bap-mutants","run","noack"]'
    command = f"python -m pytest -n{workers} --adapter={adapter} --bap-case=C-30 --bap-repro=repro"

    done = use({"txtar/__init__.py": "OWNER = 'host'"}, command)

    assert "Verdict: not conformant" in done.stdout
    assert use({}, "python -P -m txtar run repro/C-30.txtar").returncode == 0
