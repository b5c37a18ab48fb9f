"""The error and the warning that everything in the package raises."""


class GatingError(ValueError):
    """Input that cannot be used. The message says where, what was found and what to do."""


class GatingWarning(UserWarning):
    """Input that was used, but not quite as it was given."""
