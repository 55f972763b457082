"""The two maze examples, against plain Python that tries every small maze."""

from itertools import permutations, product

import depth_first
import diameter
import numpy as np
import pytest
from labyrinths import length_of, moves_from, shortest_paths

import nca_props
from nca_props.records.condition import Case, Condition
from nca_props.tasks.maze.grid import Maze


def layouts(most_cells):
    """Every text of walls and open cells."""
    for height, width in product(range(1, most_cells + 1), repeat=2):
        for letters in product(".#", repeat=height * width) if height * width <= most_cells else ():
            yield "/".join("".join(letters[y * width : (y + 1) * width]) for y in range(height))


def with_endpoints(text):
    for start, goal in permutations([at for at, letter in enumerate(text) if letter == "."], 2):
        yield "".join({start: "S", goal: "G"}.get(at, letter) for at, letter in enumerate(text))


def walls_of(text):
    return np.pad([[letter == "#" for letter in row] for row in text.split("/")], 1, constant_values=True)


def distances(text):
    walls = walls_of(text)
    return {(y, x): moves_from(walls, (y, x)) for y, x in np.argwhere(~walls).tolist()}


def connected(text):
    apart = distances(text)
    return apart and all(len(reached) == len(apart) for reached in apart.values())


def smallest(texts):
    def size(text):
        return len(text.replace("/", "")), text.count("#")

    return {text for text in texts if size(text) == min(map(size, texts))}


def failing(nca, texts, steps):
    outcomes = nca.runner.evaluate([Case(Condition(maze=text, steps=steps), 0) for text in texts])
    return {text for text, outcome in zip(texts, outcomes, strict=True) if not outcome.survived}


def goes_the_long_way(maze):
    trail, visited = [maze.start], {maze.start}
    while trail[-1] != maze.goal:
        y, x = trail[-1]
        ways = [c for c in ((y + 1, x), (y, x + 1), (y - 1, x), (y, x - 1)) if not maze.walls[c] and c not in visited]
        trail = [*trail, ways[0]] if ways else trail[:-1]
        visited.add(trail[-1])
    return len(trail) - 1 > length_of(maze)


def two_floods_fall_short(text):
    apart = distances(text)
    first = apart[min(apart)]
    return max(apart[max(sorted(first), key=first.get)].values()) < max(max(each.values()) for each in apart.values())


def test_depth_first_is_valid_and_its_failure_shrinks_to_a_smallest_maze(capsys):
    texts = [text for layout in layouts(4) for text in with_endpoints(layout) if length_of(Maze.of(text))]
    wrong = {text for text in texts if goes_the_long_way(Maze.of(text))}
    assert failing(nca_props.load(depth_first.DepthFirst(), card=depth_first.CARD), texts, 8) == wrong
    assert depth_first.main() in smallest(wrong)
    assert capsys.readouterr().out.startswith("valid: held\nsolve: failed\n2x2 maze with 0 walls")


def test_two_floods_hold_without_loops_and_their_failure_shrinks_to_the_smallest_maze(capsys):
    texts = list(filter(connected, layouts(6)))
    wrong = set(filter(two_floods_fall_short, texts))
    assert failing(nca_props.load(diameter.flood_twice, task=diameter.Diameter), texts, 21) == wrong
    assert {diameter.main()} == smallest(wrong)
    assert capsys.readouterr().out.startswith("without loops: held\n")


@pytest.mark.parametrize("text", ["../../.#", ".../...", "..#/#..", "..#/#.#/.#."])
def test_the_oracle_accepts_every_diameter_and_no_other_marks(text):
    walls, apart = walls_of(text), distances(text)
    longest = max(max(each.values()) for each in apart.values())
    ends = [(start, goal) for start in apart for goal, moves in apart[start].items() if moves == longest]
    right = {path for start, goal in ends for path in shortest_paths(Maze(walls, start, goal))}
    free = ~walls[1:-1, 1:-1]
    marks = (np.reshape(bits, free.shape) for bits in product((False, True), repeat=free.size))
    accepted = [np.argwhere(marked) + 1 for marked in marks if diameter.is_diameter(free, marked)]
    assert {frozenset(map(tuple, cells.tolist())) for cells in accepted} == right
