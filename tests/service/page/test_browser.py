"""The page in Chromium, against a real server."""

import re
import resource
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.guarded import reload, token_of, write_tokens
from tests.service.page.support import LABELS, address, expect_state, new_candidate, press, settled
from tests.service.store.harness import damage
from tests.service.support import clusters, wait_until
from voronoid_cli.local_server import local_server
from voronoid_client import Client, StoreFailing

MARKUP = "<img src=x onerror=alert(1)></b><script>alert(2)</script>&amp; ${3} \"'"
PAINTED_COLOURS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
}"""


def test_traffic_appears_and_nothing_comes_from_another_host(page, server, client):
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    page.goto(address(server))
    expect(page.get_by_text("No models yet")).to_be_visible()
    model = client.create("m", "lvq", dim=8, baseline_size=2000)
    expect(page.get_by_role("row").last).to_contain_text("Warming up")
    page.get_by_role("link", name="m", exact=True).click()
    for words in ("No neurons yet", "No answer has been judged", "Not watched yet", "Nothing to review"):
        expect(page.get_by_text(words)).to_be_visible()

    x, which = clusters(6000)
    model.learn(x, np.array(LABELS)[which])
    expect_state(page, "Fine")
    expect(page.locator(".facts")).to_contain_text("6K learned")
    expect(page.locator("#accuracy .figure b")).to_have_text(f"{model.info().recent_accuracy:.1%}")
    expect(page.locator(".legend .name")).to_have_text(sorted(LABELS))
    counts = model.confusion()
    expect(page.locator(".matrix .right")).to_have_text([str(counts[label, label]) for label in sorted(LABELS)])
    wait_until(lambda: model.classify(x[:50]) and re.match("[1-9]", page.inner_text("#rate .figure b")))
    assert hosts == {urlsplit(server.metrics_url).netloc}


@pytest.mark.parametrize("labels", [LABELS, (1, 2, 3, 2**63 - 1)], ids=["text", "numbers"])
def test_candidates_are_promoted_and_dismissed(page, server, client, labels):
    model, new = settled(client, labels=labels), "leak" if labels is LABELS else 2**63 - 2
    first, second = new_candidate(model, ids=[f"row-{n}" for n in range(12)]), new_candidate(model, at=-40)
    page.goto(address(server, "m"))
    expect(page.locator(".legend .name")).to_have_count(4)
    card = page.get_by_role("listitem", name=f"Candidate {first.id}", exact=True)
    for words in ("12 distinct inputs", "row-11", f"#{first.nearest_neuron}", f"column {first.features[0].feature}"):
        expect(card).to_contain_text(words)
    card.get_by_label("Label").fill(str(new))
    press(card, "Promote")
    outcome = page.get_by_text("is now neuron").inner_text()
    answer = model.classify([first.centre])
    assert (answer.label[0], outcome) == (new, f"Candidate {first.id} is now neuron #{answer.winner[0]}.")
    expect(page.locator(".legend")).to_contain_text(str(new))
    expect(page.locator("#events")).to_contain_text("added by a promotion")

    press(page.get_by_role("listitem", name=f"Candidate {second.id}", exact=True), "Dismiss")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert (model.candidates(), model.info().neurons) == ([], 9)


def test_drift_shows_and_clears(page, server, client):
    model = settled(client, feature_names=list("abcdefgh"))
    page.goto(address(server, "m"))
    expect_state(page, "Fine")
    x, which = clusters(3000, seed=1)
    model.classify(x[which == 0])
    drift = model.drift()
    expect_state(page, "Drifting")
    expect(page.locator(".scores .over").filter(has_text="winners")).to_be_visible()
    expect(page.locator(".moved")).to_contain_text(f"#{drift.moved[0].neuron_id}")
    expect(page.locator(".moved table").last.get_by_role("rowheader")).to_have_text([f.feature for f in drift.features])
    expect(page.locator("#events")).to_contain_text("Drift began")

    model.classify(clusters(6000, seed=2)[0])
    expect_state(page, "Fine")
    expect(page.locator(".scores .over, .moved")).to_have_count(0)
    expect(page.locator("#events li").first).to_contain_text("Drift ended")


def test_markup_stays_text(page, server, client):
    model = settled(client, MARKUP, (MARKUP, "b", "c", "d"), feature_names=[f"{MARKUP}{n}" for n in range(8)])
    model.snapshot(MARKUP)
    new_candidate(model, ids=[f"{MARKUP}{n}" for n in range(12)])
    page.goto(address(server))
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_role("combobox", name="Label").fill(f"{MARKUP}!")
    for place in ("h1", ".legend", ".matrix", ".candidate dl", ".candidate table"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("main img, main script").count() == 0
    press(page, "Promote")
    expect(page.locator("#events")).to_contain_text(f"{MARKUP}!")
    press(page, "Roll back")
    expect(page.locator(".snapshots")).to_contain_text(MARKUP)
    assert page.locator("main img, main script").count() == 0
    assert page.title() == f"{MARKUP} · Voronoid"
    client.delete(MARKUP)
    expect(page.locator("main")).to_contain_text("No model is named")
    assert page.locator("main img, main script").count() == 0


def test_freeze_rebaseline_and_roll_back_ask_first(page, server, client):
    model, dialog = settled(client), page.get_by_role("dialog")
    model.snapshot("early")
    model.learn(clusters(1000, seed=1)[0])
    before = model.info()
    page.goto(address(server, "m"))
    for verb in ("Freeze", "Rebaseline", "Roll back"):
        press(page, f"{verb}…")
        expect(dialog).to_contain_text(f"{verb} m?")
        press(dialog, "Cancel")
        expect(page.locator("dialog")).to_have_count(0)
    assert model.info() == before

    for verb, *state in [("Freeze", "Fine", "Frozen"), ("Unfreeze", "Fine"), ("Rebaseline", "Warming up")]:
        press(page, f"{verb}…")
        press(dialog, verb)
        expect_state(page, *state)
    press(page, "Roll back…")
    dialog.get_by_role("radio", name="early").check()
    press(dialog, "Roll back")
    expect_state(page, "Fine")
    assert model.info().learned == 6000


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {target}")


def test_the_keyboard_is_enough(page, server, client):
    model, keys = settled(client), page.keyboard
    new_candidate(model)
    page.goto(address(server))
    tab_to(page, page.get_by_role("link", name="m", exact=True))
    keys.press("Enter")
    tab_to(page, freeze := page.get_by_role("button", name="Freeze…"))
    keys.press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    keys.press("Escape")
    expect(freeze).to_be_focused()

    tab_to(page, page.locator(".picture"))
    wait_until(lambda: page.locator(".picture").evaluate(PAINTED_COLOURS) > 1)
    keys.press("ArrowLeft")
    first = page.inner_text(".caption b")
    keys.press("ArrowRight")
    expect(page.locator(".caption b")).not_to_have_text(first)
    tab_to(page, page.get_by_role("combobox", name="Label"))
    keys.type("leak\n")
    expect(page.locator("#queue")).to_be_focused()
    assert "leak" in model.neurons().labels


@pytest.mark.parametrize(
    ("settings", "views"),
    [
        ({"kind": "som", "grid": (1, 1)}, ["Label", "U-matrix", "Traffic"]),
        ({"kind": "som", "grid": (64, 64), "topology": "hexagonal"}, ["Label", "U-matrix", "Traffic"]),
        ({"kind": "kohonen", "weights": np.ones((3, 8))}, ["Label", "Traffic"]),
        ({"kind": "kohonen", "weights": np.arange(32).reshape(4, 8)}, ["Label", "Traffic"]),
        ({"kind": "lvq", "weights": clusters(5000)[0], "weight_labels": range(5000)}, ["Label", "Traffic"]),
    ],
    ids=["one unit", "large map", "all at one point", "on a line", "many neurons and labels"],
)
def test_every_view_is_painted_and_fits_a_phone(page, server, client, settings, views):
    client.create("m" * 128, dim=8, **settings).learn(*clusters(5000))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(address(server, "m" * 128))
    expect(page.locator(".switch button")).to_have_text(views)
    for view in views:
        press(page, view)
        expect(page.get_by_role("button", pressed=True)).to_have_text(view)
        wait_until(lambda: page.locator(".picture").evaluate(PAINTED_COLOURS) > 2)
    expect(page.locator(".loading")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_long_list_is_cut_and_can_be_filtered(page):
    with local_server("--no-store") as server, Client(server.address) as client:
        for number in range(101):
            client.create(f"line-{number:03}", "som", dim=1, grid=(1, 2), max_pending=0)
        page.goto(address(server))
        expect(page.get_by_text("the first 100 of 101")).to_be_visible()
        page.get_by_label("Filter by name").fill("E-10")
        expect(page.get_by_role("rowheader")).to_have_text(["line-100"])


def test_the_theme_follows_the_system_until_one_is_chosen(page, server):
    root, light, dark = page.locator("html"), "rgb(244, 245, 248)", "rgb(15, 18, 24)"
    page.goto(address(server))
    expect(root).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("background-color", dark)
    press(page, "Use the light theme")
    page.reload()
    expect(root).to_have_css("background-color", light)


def test_it_shows_that_it_is_loading(page, server):
    page.route("**/api/**", lambda _: None)
    page.goto(address(server))
    expect(page.get_by_text("Loading…")).to_be_visible()


def test_a_token_is_asked_for_and_gives_its_role(page, tmp_path):
    tokens = write_tokens(tmp_path / "tokens.toml", {"viewer": {"role": "read"}, "operator": {"role": "admin"}})

    def sign_in(name):
        page.get_by_label("Token").fill(token_of(name))
        press(page, "Sign in")

    with local_server("--tokens", str(tokens)) as server, Client(server.address, token=token_of("operator")) as client:
        new_candidate(settled(client))
        page.goto(address(server, "m"))
        expect(page.get_by_label("Token")).to_be_focused()
        sign_in("stranger")
        expect(page.get_by_role("alert")).to_contain_text("does not know")
        sign_in("viewer")
        for name in ("Promote", "Dismiss", "Freeze…"):
            expect(page.get_by_role("button", name=name)).to_be_disabled()
        press(page, "Sign out")
        sign_in("operator")
        expect_state(page, "Fine")
        page.reload()
        press(page, "Dismiss")
        line = wait_until(lambda: [line for line in server.log_lines() if line.get("call") == "DismissCandidate"])[0]
        assert (line["event"], line["caller"]) == ("audit", "operator")

        write_tokens(tokens, {"viewer": {"role": "read"}})
        reload(server)
        expect(page.get_by_label("Token")).to_be_visible()
        assert "secret-of" not in server.log() + page.url


def test_it_outlives_its_server_and_mends_a_damaged_model(page, tmp_path):
    with local_server("--data-dir", str(tmp_path)) as server, Client(server.address) as client:
        model = settled(client)
        model.snapshot("sound")
        model.learn(clusters(10)[0], ids=range(10))
        page.goto(address(server, "m"))
        expect_state(page, "Fine")
    expect(page.get_by_role("alert")).to_contain_text("Disconnected")
    expect_state(page, "Unknown")
    expect(page.get_by_role("button", name="Freeze…")).to_be_disabled()

    damage(tmp_path, "m")
    with local_server("--data-dir", str(tmp_path), "--http", urlsplit(server.metrics_url).netloc):
        expect_state(page, "Damaged")
        press(page, "Roll back…")
        page.get_by_role("radio", name="sound").check()
        press(page.get_by_role("dialog"), "Roll back")
        expect_state(page, "Fine")
        expect(page.locator(".legend .name")).to_have_count(4)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_a_failing_store_shows(page):
    with local_server() as server, Client(server.address, patience=0) as client:
        model, pid = settled(client), server.process.pid
        page.goto(address(server, "m"))
        _, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, hard))
        with pytest.raises(StoreFailing):
            model.freeze()
        expect_state(page, "Failing to store")
        press(page, "Freeze…")
        press(page.get_by_role("dialog"), "Freeze")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("the change was not made")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
        expect_state(page, "Fine")
