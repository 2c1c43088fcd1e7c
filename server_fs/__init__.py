"""The reference server of the REST contract: an HTTP front on `adapter_fs`'s rules and store, meant for tests.

Each decision of the contract is a small function that callers reach through its module, so that a mutant can replace
it. A § names a section of `docs/backend-rest-v1.md` in `appshapes/brigade`.
"""
