"""Keeps what a caller gave in a command or a variable out of all that is written. The suite and `rehearse` share it."""

from bap_masking.credentials import Credentials
from bap_masking.words import MASK, flag_name

__all__ = ["MASK", "Credentials", "flag_name"]
