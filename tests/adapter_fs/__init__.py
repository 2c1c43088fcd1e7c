import pytest

pytest.register_assert_rewrite("tests.adapter_fs.faults", "tests.adapter_fs.trial")
