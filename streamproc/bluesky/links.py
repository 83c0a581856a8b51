"""Where people can see a post."""

import re


def post_url(cascade_id: str) -> str | None:
    """
    >>> post_url("at://did:plc:abc/app.bsky.feed.post/3k2")
    'https://bsky.app/profile/did:plc:abc/post/3k2'
    """
    post = re.fullmatch(r"at://(did:[\w.:%-]+)/app\.bsky\.feed\.post/([\w.:~-]+)", cascade_id, re.ASCII)
    return post and f"https://bsky.app/profile/{post[1]}/post/{post[2]}"
