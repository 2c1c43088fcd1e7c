"""A small store with something of everything in it, which can be put back as it was."""

import os
import shutil

OLDER_TEXT = "what the file held before\n"
FOREIGN_SECRET = "brg1.from-elsewhere.0123456789abcdef"


class World:
    """Alice owns a team and Bob is in it. Carol has a team of her own, and Dave has no profile yet."""

    def __init__(self, principal, home):
        self.home = home
        self.alice = principal("alice").create()
        self.bob = principal("bob").join(self.alice.secret)
        self.carol = principal("carol").create()
        self.dave = principal("dave")
        self.dave.profile_dir.parent.mkdir(parents=True)  # Taking the lock would make it, whatever came next.
        self.root, self.team_dir = self.alice.root, self.alice.team_dir
        self.a, self.b = self.alice.register(), self.bob.register()
        self.acked = self.alice.send(self.a, self.b, idempotency_key="used")
        self.bob.ack(self.b, self.acked)
        self.pending = [self.alice.send(self.a, self.b) for _ in range(2)]
        self.secret_file, self.out_file = home / "secret", home / "out"
        self.secret_file.write_text(self.alice.secret + "\n")
        self.out_file.write_text(OLDER_TEXT)

    def tree(self):
        """The bytes of each file but the locks, and None for each directory."""
        return dict(walk(str(self.home)))

    def restore(self, tree):
        now = self.tree()
        for path in sorted(now, reverse=True):
            if now[path] != tree.get(path, False):
                (shutil.rmtree if now[path] is None else os.unlink)(path)
        for path, data in sorted(tree.items()):
            if data is None and now.get(path, False) is not None:
                os.makedirs(path, 0o700)
            elif data != now.get(path, False):
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                    file.write(data)


def walk(directory):
    for entry in list(os.scandir(directory)):
        if entry.is_dir(follow_symlinks=False):
            yield entry.path, None
            yield from walk(entry.path)
        elif entry.name != ".lock":
            with open(entry.path, "rb", buffering=0) as file:
                yield entry.path, file.read()
