"""The report as its reader meets it, in headless Chromium."""

import re

import pytest
from graphs import concept, graph_over
from playwright.sync_api import expect

import manylayer
from manylayer.api.network import Network
from manylayer.language.printing import name_text, value_text
from manylayer.model.concept import Closest, Odds
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Kind
from manylayer.tables.table import read_table
from manylayer.words import printable

PHONE = {"width": 360, "height": 740}
ODD = [
    "<script>console.log(1)</script>",
    "\"'><img src=x onerror=console.log(2)>",
    "=1+1",
    "\x1b[31m[bold]{{ 7 * 7 }}&amp;\u202e`\\",
    "</title></style></svg><!--",
]


@pytest.fixture(scope="module")
def orders(orders_model, orders_csv):
    return manylayer.load(orders_model).report(orders_csv)


@pytest.fixture(scope="module")
def large():
    """80 concepts in 10 layers, with long names."""
    names = [f"a rather long description of the quantity numbered {k:03}" for k in range(88)]
    rules = (f"`{names[k]}` + `{names[k - k % 8 + (k + 3) % 8]}`" for k in range(80))
    inputs = [Field(name, Kind.NUMBER) for name in names[:8]]
    return Network(Graph(inputs, map(concept, names[8:], rules))).report()


def box(tab, name):
    return tab.locator(".box").filter(has=tab.locator("text", has_text=re.compile(f"^{name}$")))


def lit(tab, how):
    return set(tab.locator(f".box{how} text").all_text_contents())


def overflows(tab):
    return tab.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_choosing_lights_what_a_concept_reads_and_what_reads_it(visit, orders):
    tab = visit(orders.html)
    box(tab, "tax").click()
    assert lit(tab, "[aria-current=true]") == {"tax"}
    assert lit(tab, ".feeds") == {"net", "subtotal", "discount", "quantity", "unit_price"}
    assert lit(tab, ".follows") == {"total"}
    assert [tab.locator(f".wire.{how}").count() for how in ("feeds", "follows")] == [5, 1]
    expect(box(tab, "tier")).to_have_css("opacity", "0.4")
    expect(box(tab, "net")).to_have_css("opacity", "1")
    expect(tab.locator(".panel .rule")).to_have_text("round(0.08*net, 2)")
    tab.locator(".panel .rule a").click()
    assert lit(tab, ".follows") == {"tax", "tier", "review", "total"}
    box(tab, "net").click()
    expect(box(tab, "zone")).to_have_css("opacity", "1")
    expect(tab.locator(".panel")).to_be_empty()


def test_the_keyboard_is_enough(visit, orders):
    tab = visit(orders.html)
    tab.locator("select").focus()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    assert lit(tab, "[aria-current=true]") == {tab.locator(".box text").first.text_content()}
    tab.keyboard.press("Escape")
    assert lit(tab, ".follows") == set()
    tab.locator("select").press("ArrowDown")
    assert lit(tab, "[aria-current=true]") == {tab.locator("#rules h4").first.text_content()}


def test_without_scripts_a_box_leads_to_its_rule(visit, orders):
    tab = visit(orders.html, java_script_enabled=False)
    expect(tab.locator("select")).to_be_hidden()
    box(tab, "total").click()
    expect(tab.locator(":target h4")).to_have_text("total")
    expect(tab.locator(":target")).to_be_in_viewport()


def test_every_link_leads_somewhere(visit, orders):
    tab = visit(orders.html)
    links = tab.locator("a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
    ids = tab.locator("[id]").evaluate_all("all => all.map(one => '#' + one.id)")
    assert set(links) <= set(ids)
    assert len(ids) == len(set(ids))
    tab.get_by_text("5 cells are wrong").click()
    expect(tab.locator("#wrong h2")).to_be_in_viewport()


def test_a_large_network_suits_a_phone_and_paper(visit, large):
    tab = visit(large.html, viewport=PHONE)
    assert not overflows(tab)
    tab.locator("select").select_option(index=80)
    chosen = tab.locator(".box[aria-current=true]")
    expect(chosen).to_be_in_viewport()
    assert chosen.bounding_box()["width"] > 150
    assert not overflows(tab)
    right = "getBoundingClientRect().right"
    margin = f"text => text.parentNode.querySelector('rect').{right} - text.{right}"
    assert min(tab.locator(".box text").evaluate_all(f"texts => texts.map({margin})")) > 0
    tab.emulate_media(media="print")
    assert tab.locator(".drawing svg").bounding_box()["width"] <= PHONE["width"]


def test_a_notebook_can_show_the_report_and_the_drawing(visit, orders, orders_model):
    drawing = manylayer.load(orders_model)._repr_svg_()
    tab = visit(f"<!doctype html>{orders._repr_html_()}{drawing}")
    expect(box(tab, "tax").locator("rect")).to_have_css("fill", "rgb(255, 242, 214)")
    frame = tab.frame_locator("iframe")
    frame.locator("select").select_option(label="tax")
    assert lit(frame, ".follows") == {"total"}
    frame.get_by_text("5 cells are wrong").click()
    expect(frame.locator("#wrong h2")).to_be_in_viewport()


def test_names_and_cells_stay_text(visit):
    key, copy, guess, unread, skipped = ODD
    cells = {key: ODD * 4, copy: [*ODD * 3, *ODD[1:], ODD[0]], guess: ODD * 4, unread: ODD * 4}
    table = read_table(cells)
    columns = {name: table.infer(name, keep=True) for name in table.names}
    cases = ", ".join(f"{value_text(text)} -> {value_text(text)}" for text in ODD)
    rule, odds = f"lookup({name_text(key)}: {cases}, else blank)", Odds(1, (0,) * 5, by_answer=True)
    graph = graph_over(
        columns,
        concept(copy, rule, tuple(ODD)),
        concept(guess, rule, tuple(ODD), odds=odds, closest=Closest(key, 20, 9), fills={key: copy}),
    )
    graph.skipped[skipped] = key
    network = Network(graph)
    tab = visit(network.report(cells, title=skipped + key).html, viewport=PHONE)
    tab.locator("select").select_option(index=1)
    shown = list(map(printable, ODD))
    assert tab.title() == f"{skipped}{key} · manylayer"
    assert tab.locator("#rules h4").all_text_contents() == [copy, guess]
    assert tab.locator("#unused .name").all_text_contents() == [skipped, shown[3]]
    assert tab.locator(".expected").all_text_contents() == shown
    assert tab.locator(".confusion th[scope=row]").all_text_contents() == shown
    assert (tab.locator("script").count(), tab.locator("img").count()) == (1, 0)
    assert not overflows(tab)
    alone = visit(f"<!doctype html>{network._repr_svg_()}")
    assert (alone.locator(".box").count(), alone.locator("script, img").count()) == (3, 0)
