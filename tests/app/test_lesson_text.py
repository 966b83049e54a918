import pytest
from PySide6.QtGui import QTextDocument

from glassboost_app.panels.learn import typeset
from glassboost_app.theme import theme


def laid_out(words, width=294, **options):
    document = QTextDocument(documentMargin=0, defaultFont=theme.font(16))
    document.setHtml(typeset.prose(words, {"gain: η = 1": -2.5}, **options))
    document.setTextWidth(width)
    assert document.size().width() == width  # nothing sticks out
    return document


def blocks(document):
    block = document.begin()
    while block.isValid():
        yield block
        block = block.next()


def plain(words):
    return words.replace(typeset.NO_BREAK, " ").replace(typeset.WORD_JOINER, "").strip()


def lines(document):
    for block in blocks(document):
        for line in map(block.layout().lineAt, range(block.layout().lineCount())):
            yield plain(block.text()[line.textStart() : line.textStart() + line.textLength()])


def test_lines_that_begin_with_a_dash_make_a_list(themed_app):
    words = (
        "Steps:\n- **First** <i>one</i>,\n  which goes on\n- gain {gain: η = 1}\n\nA well-made end\n-1 stays"
    )
    assert [(plain(each.text()), bool(each.textList())) for each in blocks(laid_out(words))] == [
        ("Steps:", False),
        ("First <i>one</i>, which goes on", True),
        ("gain −2.5", True),
        ("A well-made end -1 stays", False),
    ]
    assert list(lines(laid_out("- one\n- two", lead="Try it."))) == ["Try it.", "one", "two"]


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("h = p (1 − p)", "h = p (1 − p)"),
        ("½ λ w²", "½ λ w²"),
        ("**w = −G/(H + λ)**", "w = −G/(H + λ)"),
        ("F_(m+1) = F_m + η × w", "Fm+1 = Fm + η × w"),
        ("gain > {gain: η = 1}", "gain > −2.5"),
        ("F_0 = ln (p / (1 − p))", "F0 = ln (p / (1 − p))"),
    ],
)
def test_a_formula_in_a_sentence_stays_on_one_line_wherever_it_falls(themed_app, formula, shown):
    for before in range(14):
        assert any(shown in line for line in lines(laid_out(f"{'it ' * before}so {formula}, as it was")))


def test_a_formula_longer_than_a_line_breaks_before_its_equals_sign(themed_app):
    found = list(lines(laid_out("G w + ½ (H + λ) w² + γ T + 100 = − ½ G² ÷ (H + λ) + γ T + 100")))
    assert found == ["G w + ½ (H + λ) w² + γ T + 100", "= − ½ G² ÷ (H + λ) + γ T + 100"]
    assert len(list(lines(laid_out("1 + " * 700)))) > 50
