import functools
import http.server
import threading

import pytest

from tests.pipelines import lines, wait_for

pytestmark = pytest.mark.system

CAMERA = 'nodes:\n  source: {type: video, params: {uri: "browser:"}}\n  mask: {type: hsv_mask, inputs: {frame: source}}'
MEAN_COLOUR = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), sums = [0, 0, 0, 0];
    data.forEach((level, index) => sums[index % 4] += level);
    return sums.slice(0, 3).map(sum => 4 * sum / data.length);
}"""


@pytest.fixture
def page(browser):
    with browser.new_context(has_touch=True) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


def show(page, console, view):
    page.goto(str(console.url))
    page.select_option("#view", view)
    page.locator("#caption", has_text="frame").wait_for()


def colour(page):
    return page.locator("#picture").evaluate(MEAN_COLOUR)


def test_the_video_moves_and_names_are_text(page, console):
    show(page, console, "source")
    first = colour(page)
    wait_for(lambda: colour(page) != first)
    page.click(".node[data-node=listener]")
    assert page.inner_text(".about") == "Notes <b>controls</b>."
    assert "aside" in page.text_content(".node[data-node=listener]")


def test_a_hoop_a_box_a_tap_and_a_button_reach_the_node(page, console):
    show(page, console, "source")
    area = page.locator("#picture").bounding_box()
    scale = min(area["width"] / 320, area["height"] / 180)

    def on_screen(x, y):
        return area["x"] + area["width"] / 2 + (x - 160) * scale, area["y"] + area["height"] / 2 + (y - 90) * scale

    def drag():
        page.mouse.move(*on_screen(100, 80))
        page.mouse.down()
        page.mouse.move(*on_screen(40, 30))
        page.mouse.up()

    page.click("text=Mark hoop")
    drag()
    drag()
    page.touchscreen.tap(*on_screen(300, 20))
    page.click("text=Reset")
    wait_for(lambda: len(lines(console.out / "heard.jsonl")) == 4)
    hoop, select, click, key = lines(console.out / "heard.jsonl")
    assert (hoop["hoop"], hoop["box"], "hoop" in select) == (True, select["box"], False)
    assert select["box"] == pytest.approx({"x": 40, "y": 30, "w": 60, "h": 50}, abs=1)
    assert (click["x"], click["y"]) == pytest.approx((300, 20), abs=1)
    assert key == {"key": "r"}


def test_a_hue_changes_the_mask_and_a_wrong_one_is_refused(page, console):
    show(page, console, "mask")
    before = colour(page)[0]
    low, high = (page.get_by_label(f"hue {end}", exact=True) for end in (1, 2))
    high.fill("999")
    high.press("Enter")
    page.locator("[data-param=hue] .error", has_text="180").wait_for()
    high.fill("180")
    low.fill("0")
    low.press("Enter")
    page.locator("[data-param=hue] .error").wait_for(state="hidden")
    wait_for(lambda: colour(page)[0] > before + 40)


def test_refused_without_the_token_or_from_another_origin(page, console, tmp_path):
    assert page.goto(str(console.url.with_query(None))).status == 403
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    opens = """url => new Promise(done =>
        Object.assign(new WebSocket(url), {onopen: () => done(true), onerror: () => done(false)}))"""
    address = str(console.url.with_scheme("ws").with_path("/socket").with_query(console.url.query))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    assert not page.evaluate(opens, address)
    page.goto(str(console.url))
    assert page.evaluate(opens, address)


def test_the_camera_feeds_the_run_until_it_ends(page, start):
    with start(pipeline=CAMERA) as console:
        page.context.grant_permissions([])
        page.goto(str(console.url))
        page.select_option("#view", "source")
        page.click("#camera")
        page.locator("#camera-error", has_text="not allowed").wait_for()
        page.context.grant_permissions(["camera"])
        page.click("#camera")
        page.locator("#caption", has_text="1280").wait_for()
        red, green, blue = first = colour(page)
        assert green > 2 * max(red, blue)  # Chromium's test picture
        wait_for(lambda: colour(page) != first)
    page.locator("#state", has_text="Ended").wait_for()
