import json
from pathlib import Path

import pytest

from bap_harness import config, files
from tests.harness.support import PATIENCE, Machine
from tests.real_host.claude import Claude
from tests.real_host.isolate import is_isolated
from tests.real_host.mock_model import MockModel


class Desk(Machine):
    """Alice has Claude Code with the plugin and a mock model. Bob has a stand-in session."""

    def __init__(self, root):
        super().__init__(root)
        self.form_team()
        self.type("plugin", self.plugin_root)
        self._allow_for_load()
        self.model = self.enter_context(MockModel())
        self.bob = self.session("bob")
        self.project = self.path / "project"
        self.project.mkdir()
        self.configure()

    def _allow_for_load(self):
        path = Path(self.plugin_root, "hooks/hooks.json")
        document = json.loads(path.read_text())
        for (group,) in document["hooks"].values():
            for hook in group["hooks"]:
                hook["timeout"] *= PATIENCE
                hook["args"].append(f"--patience={PATIENCE}")
        path.write_text(json.dumps(document))

    def configure(self, options=None, **settings):
        """Writes the user's settings."""
        plugin = {"bap-harness@inline": {"options": {"profile": "alice", **(options or {})}}}
        files.write_object(f"{config.host_dir(self.env)}/settings.json", {**settings, "pluginConfigs": plugin})

    def hide_socket(self):
        """This version always opens one, so it is kept from the hooks."""
        launcher = Path(self.plugin_root, "bin/bap-harness")
        launcher.write_text(launcher.read_text().replace("\nexec ", f"\nunset {config.SOCKET_VARIABLE}\nexec "))

    def claude(self, *flags, cwd=None, resumes=None):
        return Claude(self, self.model, *flags, cwd=cwd or self.project, resumes=resumes)

    def copies(self, body):
        return self.model.copies_of(f"\n{body}\n</brigade-message>")


@pytest.fixture
def desk(tmp_path_factory):
    if not is_isolated():
        pytest.exit("These tests run Claude Code, and do so only in isolation: use `make host`.", 2)
    with Desk(tmp_path_factory.mktemp("d")) as made:  # A short name, as a socket's path has little room.
        yield made
