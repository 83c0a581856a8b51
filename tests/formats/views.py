"""Short views of a dump, to compare with."""


def events(dump):
    return [event for batch in dump.batches() for event in batch]


def story(dump):
    return [
        " ".join(filter(None, [f"{e.time / 1000:.15g}", e.kind.name.lower(), e.cascade, e.user, e.other]))
        for e in events(dump)
    ]


def rejects(dump):
    return {letter.source["line"]: letter.reason for letter in dump.rejected}
