"""The consumer side of BAP/1: it carries messages between an adapter and a coding session.

A `hook` registers the session and starts the `watcher`. That runs each message of the `adapter` through the `pipeline`,
wraps it in a `frame`, and posts it to the socket of the `host`.
"""

PROGRAM = "bap-harness"
