"""The alphabets that people draw maps in: each is read as meant, or refused with working cures."""

import ast
import re

import numpy as np
import pytest
from command_line import run, solved

import mdpkit as mk
from mdpkit.explorer.uploads import read_upload

ROOM = "S . # . / . . . # / # . . [1]"


def drawn(text, **settings):
    return mk.GridWorld.from_text(text, discount=0.9, **settings)


def picture(world):
    """The rows, with each exit's reward in brackets."""

    def token(cell):
        if world.walls[cell] or cell == world.start:
            return "#" if world.walls[cell] else "S"
        paid = f"{world.rewards[cell]:g}"
        return f"[{paid}]" if world.terminals[cell] else "." if world.plain[cell] else paid

    height, width = world.shape
    return " / ".join(" ".join(token((r, c)) for c in range(width)) for r in range(height))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "map.txt"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("S . X .\n. . . X\nX . . G", ROOM),
        ("sowo\nooow\nwoog", ROOM),
        ("S - X -\n- - - X\nX - - G", ROOM),
        ("S_█_\n___█\n█__G", ROOM),
        ("S0#0\n000#\n#00G", ROOM),
        ("S # \n   #\n#  G", ROOM),
        ("S\t\t#\t\n\t\t\t#\n#\t\t\t1\n", ROOM),
        ("\tS . # .\n\t. . . #\n\t# . . G\n\t", ROOM),
        ("S . # .\n. . . #\n#\t.\t.\tG", ROOM),
        ("3 4\nS . # .\n. . . #\n# . . G", ROOM),
        ("Room\t\t\t\n4x3\nS.#.\n...#\n#..G", "S . # . / . . . # / # . . [1]"),
        ("3\n4\nS.#.\n...#\n#..G", ROOM),
        ("3;4;;\nS;.;#;.\n.;.;.;#\n#;.;.;1", ROOM),
        ("3,4\nS,,#,\n,,,#\n#,,,1", ROOM),
        ("# my small room\nS . # .\n. . . #\n# . . G", ROOM),
        ("|S|.|#|.|\n|---|---|---|---|\n|.|.|.|#|\n|#|.|.|1|", ROOM),
        ("```csv\nS,.,#,.\n.,.,.,#\n#,.,.,1\n```", ROOM),
        ("[['S', '.', '#', '.'],\n ['.', '.', '.', '#'],\n ['#', '.', '.', 1]]", ROOM),
        ("xooxo\nsooog", "# . . # . / S . . . [1]"),
        ("# ##\n  SG\n## #", "# . # # / . . S [1] / # # . #"),
        ("S  \n   \n  G", "S . . / . . . / . . [1]"),
        ("0 . .\nS . 0", "[0] . . / S . [0]"),
        ("0,,\nS,,0", "[0] . . / S . [0]"),
        ("5 7\nS .", "[5] [7] / S ."),
        ("-1 S 1", "[-1] S [1]"),
        (". . . .\nS -9 -9 G", ". . . . / S [-9] [-9] [1]"),
        ("S . \N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH DIGIT TWO}", "S . [-2]"),
    ],
)
def test_the_library_a_file_and_the_explorer_read_alike(path, text, expected):
    path.write_text(text, encoding="utf-8")
    for world in drawn(text), mk.load(path), read_upload("a.txt", text.encode()):
        assert picture(world) == expected


@pytest.mark.parametrize("blank", ["", " ", "\N{NO-BREAK SPACE}"])
def test_a_blank_token_is_a_cell(blank):
    rows = [[blank, blank, blank], ["S", blank, 4], [blank, "#", blank]]
    assert picture(drawn(rows)) == ". . . / S . [4] / . # ."


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("2 0 1\n1 0 3", {"legend": "0=floor, 1=Wall, 2=start, 3=goal"}, "S . # / # . [1]"),
        (np.array([[2.0, 1, 3]]), {"legend": {2: "start", 1: "wall", 3: "exit"}}, "S # [3]"),
        ("S 0 1 +1", {"legend": "0=floor,1=wall"}, "S . # [1]"),
        ("SmEL", {"legend": "m=-2.5,E=exit:10,L=hole"}, "S -2.5 [10] [0]"),
        ("S,=G", {"legend": ",=floor,==wall"}, "S . # [1]"),
        ("S|G", {"legend": {"|": {"wall": True}}}, "S # [1]"),
        ("S,A,.\n.,.,G", {"legend": "A=wall"}, "S # . / . . [1]"),
        ("S,,G", {"legend": "blank=wall"}, "S # [1]"),
        ("S -1 5\n. -2 0", {"numbers": "rewards", "exits": (0, 2)}, "S -1 [5] / . -2 0"),
        ("S . .", {"exits": [(0, 2)], "step_reward": -1}, "S . [0]"),
        ("1 1\n0 0\nS G", {"skip_lines": 2}, "S [1]"),
    ],
)
def test_settings_say_what_tokens_mean(path, text, settings, expected):
    assert picture(drawn(text, **settings)) == expected
    if isinstance(text, str):
        path.write_text(text)
        assert picture(mk.load(path, **settings)) == expected


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("S 0 0\n0 # -3\n0 0 7", "S . . / . # [-3] / . . [7]"),
        ("0 S 1", ". S [1]"),
        ("S01\n100\n11G", "S . # / # . . / # # [1]"),
        ("S10\n011\n00G", "S . # / # . . / # # [1]"),
        ("S.1\n1..\n11G", "S . # / # . . / # # [1]"),
        ("1,1,1,1\n1,2,0,3\n1,0,4,1", "# # # # / # S . [1] / # . [0] #"),
        ("001\n100", ". . # / # . [0]"),
        ("S -1 -5\n-1 -1 20", "S -1 -5 / -1 -1 [20]"),
        ("-0.1;-0.1;1\n-0.1;;-1\n-0.1;-0.1;-0.1", ". . [1] / . # [-1] / . . ."),
        ("0 0 5\n0 nan 0", ". . [5] / . # ."),
        ("S . .\n. . X", "S . . / . . [1]"),
        ("S . X\n# . G", "S . # / # . [1]"),
        ("P . *\n* . $", "S . # / # . [1]"),
        ("wall wall wall\nstart . goal", "# # # / S . [1]"),
        ("####\nS .G\n#  #", "# # # # / S . . [1] / # . . #"),
        ("S   G\n#   #", "S . . . [1] / # . . . #"),
        ("2 2\nS .\n. G", "S . / . [1]"),
        ("2 2\nS .\n. G", "[2] [2] / S . / . [1]"),
        ("2,3,\nS,,\n,#,4", "S . . / . # [4]"),
        ("9,9\nS.\n.G\n..", "S . / . [1] / . ."),
        ("0,1,2\nS,.,G", "S . [1]"),
        ("A,B,C\nS,.,G", "S . [1]"),
    ],
)
def test_a_doubtful_map_is_refused_and_every_cure_works(path, text, meant):
    path.write_text(text)
    message = run("solve", path, status=2).stderr
    cures = re.findall(r"^    (--.*)\n    in Python, (.*)", message, re.MULTILINE)
    pictures = []
    for flags, arguments in cures:
        call = ast.parse(f"load({arguments})", mode="eval").body
        world = mk.load(path, **{it.arg: ast.literal_eval(it.value) for it in call.keywords})
        assert solved(flags, path)["values"] == pytest.approx(mk.solve(world).values)
        pictures.append(picture(world))
    assert meant in pictures
    for read in lambda: drawn(text), lambda: read_upload("a.txt", text.encode()):
        with pytest.raises(mk.ModelError, match=re.escape(cures[0][0])):
            read()


def test_a_cure_keeps_the_legend_that_was_given():
    with pytest.raises(mk.ModelError, match='--legend "0=floor,1=wall"'):
        drawn("S01\n100\n11G", legend="0=floor")


def test_the_flags_join_legends_and_take_textbook_cells(path):
    path.write_text("a -1 -1\n-1 b 6")
    flags = "--legend a=start:-1 --legend b=wall --numbers rewards --xy --exit 3,1 --discount 0.5"
    assert solved(flags, path)["start_value"] == pytest.approx(-1 - 0.5 + 0.25 * 6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"legend": "m=wal"}, "Did you mean 'wall'"),
        ({"legend": "m:wall"}, "must be like"),
        ({"legend": "m=wall,m=floor"}, "two meanings"),
        ({"legend": "m=exit:ten"}, "number after its colon"),
        ({"numbers": "codes"}, '"exits" or "rewards"'),
        ({"exits": [(4, 4)]}, "off the grid"),
        ({"skip_lines": 3}, "empty"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(mk.ModelError, match=message):
        drawn("S . G", **settings)


@pytest.mark.parametrize("text", ["", "\N{NO-BREAK SPACE}\n", ',,\n""'])
def test_a_map_of_only_padding_is_empty(text):
    with pytest.raises(mk.ModelError, match="empty"):
        drawn(text)


@pytest.mark.parametrize("token", ["#REF!", "(1.5)"])
def test_a_damaged_cell_is_not_offered_as_a_wall(token):
    with pytest.raises(mk.ModelError, match="Line 1, column 3") as caught:
        drawn(f"S . {token}")
    assert "--legend" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5;0.5;\n;0,25;0,75\n1;;", "transition matrix.*from_arrays"),
        ("1/3 2/3\n90% 10%", "transition matrix"),
        ("Weather\n,sun,rain\nsun,0.8,0.2\nrain,0.5,0.5", "transition matrix"),
        (",G,F\nG,0.7,0.3\nF,0.1,0.9", "transition matrix"),
        ("up,0.7,0.3\ndown,0.1,0.9", "transition matrix"),
        ("on,wait,off,1,-2\noff,fix,on,1,3", '"state,action,next_state,probability,reward"'),
        ("0 0 0.5 1 4\n0 0 0.5 0 2\n1 0 1 0 0", '"state,action,probability,next_state,reward"'),
        ("de,que,vers,gain\na,x,b,5\nb,x,a,2", '"state=de,action=que,next_state=vers,reward=gain"'),
    ],
)
def test_a_file_that_is_no_map_is_called_what_it_seems(path, text, message):
    path.write_text(text)
    with pytest.raises(mk.ModelError, match=message):
        mk.load(path)


@pytest.mark.parametrize(
    "text",
    [
        "on,wait,off,1,-2\noff,fix,on,1,3",
        "0 0 0.5 1 4\n0 0 0.5 0 2\n1 0 1 0 0",
        "de;que;vers;gain\na;x;b;5\nb;x;a;2",
        "de;que;vers;note;taux;gain\na;x;b;slow;1;5\nb;x;a;;1;2",
    ],
)
def test_the_columns_that_are_offered_load_the_table(path, text):
    path.write_text(text)
    message = run("solve", path, status=2).stderr
    flags, columns = re.findall(r"(--columns .*)\n    in Python, columns=(.*)", message)[0]
    model = mk.load(path, columns=ast.literal_eval(columns))
    assert len(model.states) == 2
    assert solved(flags, path)["values"] == pytest.approx(mk.solve(model).values)
