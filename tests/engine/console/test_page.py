import functools
import http.server
import threading

import cv2
import numpy as np
import pytest

from tests.engine.console.pages import colour, downloaded, drag, enter, on_screen, sees, show, use
from tests.pipelines import lines, wait_for

pytestmark = pytest.mark.system

CAMERA = 'nodes:\n  source: {type: video, params: {uri: "browser:"}}\n  mask: {type: hsv_mask, inputs: {frame: source}}'


def test_the_video_moves_and_names_are_text(page, console):
    show(page, console, "source")
    first = colour(page)
    wait_for(lambda: colour(page) != first)
    page.click(".node[data-node=listener]")
    assert page.inner_text(".about") == "Notes <b>controls</b>."
    assert "aside" in page.text_content(".node[data-node=listener]")


def test_a_hoop_a_box_a_tap_an_undo_and_a_button_reach_the_node_and_a_stray_click_does_not(page, console):
    show(page, console, "source")
    for tool in "Mark hoop", "Choose target":
        page.mouse.click(*on_screen(page, 0.5, 0.5))
        use(page, tool)
        drag(page, (100 / 320, 80 / 180), (40 / 320, 30 / 180))
    use(page, "Choose target")
    page.mouse.click(*on_screen(page, -0.02, 0.5))  # on the black bar
    page.touchscreen.tap(*on_screen(page, 300 / 320, 20 / 180))
    page.click("#undo")
    use(page, "Mask")
    wait_for(lambda: len(lines(console.out / "heard.jsonl")) == 5)
    hoop, select, click, undo, key = lines(console.out / "heard.jsonl")
    assert (hoop["hoop"], hoop["box"], "hoop" in select) == (True, select["box"], False)
    assert select["box"] == pytest.approx({"x": 40, "y": 30, "w": 60, "h": 50}, abs=1)
    assert (click["x"], click["y"]) == pytest.approx((300, 20), abs=1)
    assert (undo, key) == ({"key": "r"}, {"key": "m"})


def test_a_hue_changes_the_mask_and_a_wrong_one_is_refused(page, console):
    show(page, console, "mask")
    before = colour(page)[0]
    low, high = (page.get_by_label(f"hue {end}", exact=True) for end in (1, 2))
    high.fill("999")
    high.press("Enter")
    sees(page, "[data-param=hue] .error", "Not changed: should be at most 180, not 999.")
    assert high.input_value() == "17"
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
        sees(page, "#journal", "camera gives 1280x720.")
    page.locator("#state", has_text="Stopped").wait_for()


def test_two_pages_show_and_step_the_same_value(page, console):
    other = page.context.new_page()
    for each, value in (page, "100"), (other, "200"):
        show(each, console, node="mask")
        enter(each, "max_blobs", value)
    field = page.get_by_label("max_blobs", exact=True)
    wait_for(lambda: field.input_value() == "200")
    field.press("ArrowUp")
    wait_for(lambda: other.get_by_label("max_blobs", exact=True).input_value() == "201")


def test_a_default_range_is_shown_and_help_has_no_backticks_and_a_phone_does_not_scroll_sideways(page, console):
    page.set_viewport_size({"width": 320, "height": 640})
    show(page, console, node="mask")
    assert [page.get_by_label(f"value {end}", exact=True).input_value() for end in (1, 2)] == ["15", "255"]
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.select_option("#node", "listener")
    assert page.inner_text("[data-param=delay] code") == "time.sleep"


def test_the_download_has_the_value_just_typed_and_what_the_options_said(page, start, tmp_path):
    (tmp_path / "frames").mkdir()
    cv2.imwrite(tmp_path / "frames/1.png", np.zeros((16, 16, 3), np.uint8))
    pipeline = "nodes:\n  source: {type: video}\n  mask: {type: hsv_mask, inputs: {frame: source}}"
    with start(
        "-i", "frames", "--mode", "live", "--set", "source.loop=true", pipeline=pipeline, cwd=tmp_path
    ) as console:
        show(page, console, node="mask")
        page.get_by_label("blur", exact=True).fill("3")
        file = downloaded(page)
    assert (file["mode"], file["nodes"]["mask"]["params"]) == ("live", {"blur": 3})
    assert file["nodes"]["source"]["params"] == {"uri": str(tmp_path / "frames"), "loop": True}
