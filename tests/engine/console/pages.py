"""Using the console's page as a person would."""

from engine.kit.yaml import parse_document

MEAN_COLOUR = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), sums = [0, 0, 0, 0];
    data.forEach((level, index) => sums[index % 4] += level);
    return sums.slice(0, 3).map(sum => 4 * sum / data.length);
}"""


def show(page, console, view=None, node=None):
    page.goto(str(console.url))
    for menu, choice in ("#view", view), ("#node", node):
        if choice:
            page.select_option(menu, choice)
    sees(page, "#caption", "frame")


def sees(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for(timeout=60_000)


def colour(page):
    return page.locator("#picture").evaluate(MEAN_COLOUR)


def frame(page):
    return int(page.inner_text("#caption").split()[1])


def is_dim(page, selector="#picture"):
    return float(page.locator(selector).evaluate("canvas => getComputedStyle(canvas).opacity")) < 1


def on_screen(page, x, y):
    """From fractions of the picture."""
    page.locator("#picture").scroll_into_view_if_needed()
    area = page.locator("#picture").bounding_box()
    return area["x"] + x * area["width"], area["y"] + y * area["height"]


def drag(page, start, end, meanwhile=lambda: None):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    meanwhile()
    page.mouse.move(*on_screen(page, *end))
    page.mouse.up()


def use(page, tool):
    page.locator("#tools").get_by_text(tool, exact=True).click()


def go_to(page, number, rate=30):
    """Scrub to a frame of a file, which pauses it."""
    page.locator("#position").fill(f"{number / rate + 0.001:.4f}".rstrip("0"))
    sees(page, "#caption", f"frame {number} ")


def is_on_screen(page, selector):
    area = page.locator(selector).bounding_box()
    return area["y"] >= -1 and area["y"] + area["height"] <= page.viewport_size["height"] + 1


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return parse_document(download.value.path().read_bytes(), "the download").data
