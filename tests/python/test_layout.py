import itertools
import pickle
import random
import xml.dom.minidom

import pytest

from atomcheck import InputError, Layout


def offsets(layout):
    return [layout(index) for index in range(layout.size)]


def test_text_and_tuples_give_one_layout():
    layout = Layout("(_4,(_2,_3)):(_6,(_1,_2))")
    assert layout == Layout((4, (2, 3)), (6, (1, 2))) == pickle.loads(pickle.dumps(layout))
    assert (layout.shape, layout.stride) == ((4, (2, 3)), (6, (1, 2)))
    assert (layout.rank, layout.size, layout.cosize) == (2, 24, 24)
    assert layout(1, (1, 2)) == layout(1, 5) == layout(21) == 11
    assert layout[1] == Layout("(2,3):(1,2)")


def test_a_formula_is_the_swizzle_that_it_spells():
    formula = Layout("(r:8, c:64) -> 64 * r + (c ^ r * 8)")
    assert offsets(formula) == offsets(Layout("Sw<3,3,3> o (8,64):(64,1)"))


def test_a_formula_that_no_stride_gives_is_evaluated():
    skewed = Layout("(r:5, c:7) -> 7 * r + (c + r) % 7")
    assert all(skewed(r, c) == 7 * r + (c + r) % 7 for r, c in itertools.product(range(5), range(7)))


@pytest.mark.parametrize("seed", range(20))
def test_the_algebra_keeps_its_laws(seed):
    draw = random.Random(seed)
    extents = [draw.choice([2, 4, 8]) for _ in range(3)]
    strides, step = [0, 0, 0], 1
    for mode in draw.sample(range(3), 3):
        strides[mode], step = step, step * extents[mode]
    layout, inner = Layout(tuple(extents), tuple(strides)), Layout((2, 2), (draw.choice([2, 4]), 1))
    assert offsets(layout.coalesce()) == offsets(layout)
    assert offsets(layout.composition(inner)) == [layout(index) for index in offsets(inner)]
    assert [layout(index) for index in offsets(layout.right_inverse())] == [*range(layout.size)]
    assert sorted(offsets(layout.zipped_divide((2, 2)))) == [*range(layout.size)]
    assert sorted(a + b for a in offsets(inner) for b in offsets(inner.complement(16))) == [*range(16)]


def test_it_draws_itself():
    assert xml.dom.minidom.parseString(Layout("(8,64):(64,1)")._repr_svg_()).documentElement.tagName == "svg"


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Layout("(8,64):(64"), InputError, "expected"),
        (lambda: Layout(None), TypeError, "not None"),
        (lambda: Layout((8, 1.5)), TypeError, "float"),
        (lambda: Layout((1 << 70,)), OverflowError, "too"),
        (lambda: Layout("8:1")(8), IndexError, "outside"),
        (lambda: Layout("(2,2):(1,2)")(0, 0, 0), IndexError, "2 coordinates"),
    ],
)
def test_bad_arguments_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()
