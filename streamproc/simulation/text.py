"""What posts say: an opener, then a subject, a deed and a setting from the post's topic."""

from itertools import product

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Ints

OPENERS = ("", "", "", "Just in: ", "Wow: ", "Finally: ", "Today: ", "Look: ")
PHRASES = {
    "space": (
        "the orbiting telescope|a lunar rover|the astronaut crew|a solar probe|the observatory",
        "spots a comet|maps a distant galaxy|photographs an eclipse|tracks an asteroid|finds an exoplanet",
        "beyond Neptune|after the rocket launch|near the nebula|during a meteor shower",
    ),
    "football": (
        "the teenage striker|our goalkeeper|the veteran winger|a substitute defender|the midfielder",
        "scores a volley|wins a penalty|heads the equaliser|argues with the referee|lifts the trophy",
        "in the derby|before halftime|at a packed stadium|in the league playoff",
    ),
    "cooking": (
        "the pastry chef|a village bakery|my grandmother|the noodle bar|a vegan bistro",
        "shares a sourdough recipe|roasts garlic|serves spicy dumplings|bakes a lemon tart|simmers a curry",
        "for brunch|with fresh basil|in a tiny kitchen|on the tasting menu",
    ),
    "music": (
        "the jazz trio|a punk band|the soul singer|our drummer|the youth orchestra",
        "drops an album|covers a ballad|records an acoustic single|plays an encore|remixes the chorus",
        "on tour|at the festival|on vinyl|at a midnight concert",
    ),
    "politics": (
        "the senator|a cabinet minister|the opposition leader|our mayor|the ruling coalition",
        "demands a referendum|loses the vote|drafts a housing bill|rejects the amendment|leads the polls",
        "in parliament|before the election|after the debate|at a campaign rally",
    ),
    "software": (
        "the compiler team|a kernel maintainer|our developer|the database vendor|a cloud startup",
        "patches a bug|rewrites the parser|ships an API|doubles server throughput|deletes legacy code",
        "in the beta|after an outage|on the main branch|at the hackathon",
    ),
    "weather": (
        "a hurricane|the blizzard|a thunderstorm|the monsoon|a cyclone",
        "floods the roads|brings hail|topples power lines|breaks rainfall records|forces evacuations",
        "along the coast|with gale winds|despite the forecast|as temperatures plunge",
    ),
    "markets": (
        "the central bank|a hedge fund|the treasury|a pension investor|the biggest lender",
        "buys bonds|warns of inflation|dumps stocks|predicts a recession|bets on the dollar",
        "as yields climb|after weak earnings|before trading opens|amid a credit squeeze",
    ),
    "health": (
        "the hospital|a rural clinic|our surgeon|the nursing staff|a medical charity",
        "trials a vaccine|tests a diabetes therapy|screens for cancer|treats insomnia|studies antibiotics",
        "with elderly patients|during flu season|on the maternity ward|with volunteer doctors",
    ),
    "film": (
        "the director|a Hollywood studio|the lead actress|an indie screenwriter|the producer",
        "teases a sequel|unveils the trailer|casts a villain|reshoots the thriller|previews a documentary",
        "at the premiere|for cinema critics|before awards night|after a box office flop",
    ),
    "wildlife": (
        "a snow leopard|the otter|an elephant herd|a wolf pack|the rare heron",
        "raises its young|returns to its habitat|escapes poachers|forages at dawn|begins its migration",
        "in the nature reserve|as rangers watch|near the wetlands|deep in the forest",
    ),
    "gaming": (
        "a speedrunner|the esports squad|our guild|a retro gamer|the streamer",
        "beats the boss|unlocks a secret level|finds a glitch|tops the leaderboard|clears the dungeon",
        "on a handheld console|in multiplayer|with a broken controller|in the arcade tournament",
    ),
}
TOPICS = tuple(PHRASES)


def draw_texts(topics: Ints, rng: Generator) -> list[str]:
    texts = np.empty(len(topics), dtype=object)
    for topic, name in enumerate(TOPICS):
        rows = np.flatnonzero(topics == topic)
        texts[rows] = rng.choice(np.array(_sentences(name), dtype=object), len(rows))
    return list(texts)


def _sentences(topic: str) -> list[str]:
    parts = product(OPENERS, *(phrases.split("|") for phrases in PHRASES[topic]))
    lines = (f"{opener}{subject} {deed} {setting} #{topic}" for opener, subject, deed, setting in parts)
    return [line[0].upper() + line[1:] for line in lines]
