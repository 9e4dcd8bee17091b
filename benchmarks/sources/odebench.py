"""Half of ODEBench (d'Ascoli and others 2024, MIT licence): the systems with an odd number below 63."""

import json

from digests import digest

from .downloads import Source, github


def systems(path):
    """By number, each one's name, its equations in x_0, x_1 and so on, and its two starts."""
    return {
        each["id"]: {"name": each["eq_description"], "equations": each["substituted"][0], "starts": each["init"]}
        for each in json.loads(path.read_bytes())
        if each["id"] in range(1, 63, 2)
    }


def without_names(found):
    return digest({number: [each["equations"], each["starts"]] for number, each in found.items()})


FILE = github(
    "sdascoli/odeformer", "32dd990839ae9af0049023dcc20a640732fe2050", "odeformer/odebench/strogatz_extended.json"
)
TEXTBOOK = Source((FILE,), systems, "b93656cb5681d64a", without_names)
