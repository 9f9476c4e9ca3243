"""Failures that the user can act on. Each message is one line that names the cause."""


class TransitsigError(Exception):
    """The work could not be done."""


class InputError(TransitsigError, ValueError):
    """The data cannot be read or searched."""


class SettingsError(TransitsigError, ValueError):
    """A setting is unknown, out of range or at odds with another."""
