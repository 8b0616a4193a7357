"""What the tests of the page share."""

from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import expect

from tests.service.support import clusters, strangers

LABELS = ("north", "east", "south", "west")


def address(server, model=None):
    return server.metrics_url.removesuffix("metrics") + (f"#{urlencode({'model': model})}" if model else "")


def settled(client, name="m", labels=LABELS, **settings):
    """A model that is ready, and calm."""
    model = client.create(name, "lvq", dim=8, rule="olvq1", neurons=8, baseline_size=2000, **settings)
    x, which = clusters(6000)
    model.learn(x, np.array(labels)[which])
    assert (model.drift().ready, model.drift().drifting) == (True, False)
    return model


def new_candidate(model, at=40, ids=None):
    model.classify(strangers(12, at), ids=ids)
    return max(model.candidates(), key=lambda candidate: candidate.id)


def press(place, name):
    place.get_by_role("button", name=name).click()


def expect_state(page, *words):
    expect(page.locator("#state .badge")).to_have_text(list(words))
