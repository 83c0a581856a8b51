"""The errors that are someone's to fix, as opposed to bugs."""


class Mistake(Exception):
    """A wrong file, setting, model or cluster. Commands print it as one line and exit non-zero."""


class NotApplicable(Mistake):
    """The dump lacks what this model reads. The message says what."""
