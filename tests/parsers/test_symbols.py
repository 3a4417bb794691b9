import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parsers.symbols import enclosing, find, supported, symbols

SOURCES = {
    "a.py": (
        "@cached\n@other(1)\nclass Cart:\n    @property\n    async def total(self):\n        def add(): pass\n"
        "        return 1\n\ndef free(): pass\n",
        "Cart class 1-7, Cart.total method 4-7, Cart.total.add function 6-6, free function 9-9",
    ),
    "a.js": (
        "export const f =\n  () => {\n  const ids = xs.map(x => x.id), n = 1;\n};\n"
        "class A {\n  #hide() {}\n  go = () => 1;\n}\n"
        "A.prototype.run = function () {};\nconst api = {\n  get() {},\n  put: () => 1,\n};\nconst data = {a: 1};\n"
        "export default function () {}\nexports.g = async () => {};\n",
        "f function 1-4, A class 5-8, A.#hide method 6-6, A.go method 7-7, A.run function 9-9, api object 10-13, "
        "api.get method 11-11, api.put method 12-12, data variable 14-14, default function 15-15, "
        "g function 16-16",
    ),
    "a.ts": (
        "@Component({})\nexport class A<T> {\n  @Get()\n  // why\n  list(): T {}\n  other() {}\n}\n"
        "interface I { m(): void }\ntype U = 1;\nenum E { X }\nnamespace N { export function f() {} }\n",
        "A class 1-7, A.list method 3-5, A.other method 6-6, I interface 8-8, I.m method 8-8, U type 9-9, "
        "E enum 10-10, N module 11-11, N.f function 11-11",
    ),
    "a.tsx": (
        "export const Row = memo(({a}: P) => {\n  const click = useCallback(() => 1, []);\n  return <b>{a}</b>;\n});\n",
        "Row function 1-4, Row.click function 2-2",
    ),
    "a.go": (
        "package p\ntype Set[T any] struct {\n}\nfunc (s *Set[T]) Add(v T) {\n}\nfunc (Set) Len() {}\nfunc New() {}\n",
        "Set type 2-3, Set.Add method 4-5, Set.Len method 6-6, New function 7-7",
    ),
    "a.rs": (
        "#[derive(Debug)]\n/// Doc\nstruct S<T>(T);\n"
        "impl<T> fmt::Display for S<T> {\n    #[inline]\n    fn fmt(&self) {}\n}\n"
        "mod m { fn f() {} }\ntrait T { fn g(); }\n",
        "S struct 1-3, S impl 4-7, S.fmt method 5-6, m module 8-8, m.f function 8-8, T trait 9-9, T.g method 9-9",
    ),
    "A.java": (
        "class A {\n  A() {}\n  @Override\n  public int size() {\n    return 1; }\n  record R(int x) {}\n}\n",
        "A class 1-7, A.A method 2-2, A.size method 3-5, A.R class 6-6",
    ),
    "a.c": (
        "typedef struct p {\n int x; } p;\nstatic char *\nname(struct p *a) {\n}\nint only(void);\n#define M(x) x\n"
        "struct q { int y; };\n",
        "p type 1-2, name function 3-5, M macro 7-7, q struct 8-8",
    ),
    "a.cpp": (
        "namespace a::b {\ntemplate <class T>\nclass V {\n  ~V() {}\n  bool operator==(V o) { return 1; }\n};\n"
        "template <class T>\nT &V<T>::at(int i) {\n}\n}\n",
        "a.b namespace 1-10, a.b.V class 2-6, a.b.V.~V method 4-4, a.b.V.operator== method 5-5, a.b.V.at function 7-9",
    ),
    "a.cs": (
        "namespace App.Web;\n[Api]\nclass C {\n  int N { get; }\n  [Get]\n  void M<T>() {}\n}\n",
        "App.Web namespace 1-7, App.Web.C class 2-7, App.Web.C.N property 4-4, App.Web.C.M method 5-6",
    ),
    "a.rb": (
        "module M\n  class A::B < C\n    def ok?; end\n    def self.make\n    end\n  end\nend\n",
        "M module 1-7, M.A.B class 2-6, M.A.B.ok? method 3-3, M.A.B.make method 4-5",
    ),
}
# Each also has names that define nothing: local variables, prototypes, a struct's members.
VARIABLES = {
    "a.py": (
        "LIMITS = {\n  'a': 1,\n}\nA, B = C = 1, 2\nif A:\n  D: int = 1\nsys.path = []\n"
        "class K:\n  size: int\n  def f(self):\n    local = 1\n",
        "LIMITS 1-3, A 4-4, B 4-4, C 4-4, D 6-6, K.size 9-9",
    ),
    "a.js": (
        "export const\n  A = [\n1];\nlet b, {c} = d;\nclass K { static n = 1 }\nconst f = () => { const local = 1 };\n"
        "test('x', () => { let local });\nfor (let i = 0; ; ) {}\n",
        "A 1-3, b 4-4, K.n 5-5",
    ),
    "a.ts": ("declare const A: number;\nclass K {\n  @Input()\n  n = 1;\n}\n", "A 1-1, K.n 3-4"),
    "a.go": (
        "package p\nconst (\n  A = iota\n  B, C = 1, 2\n)\nvar _ I = x\nvar d = func() {\n  var local int\n}\n",
        "A 3-3, B 4-4, C 4-4, d 7-9",
    ),
    "a.rs": (
        "#[cfg(unix)]\nconst A: u8 = 1;\nimpl S { const B: u8 = 2; }\nstatic C: u8 = 3;\nfn f() { const L: u8 = 1; }\n",
        "A 1-2, S.B 3-3, C 4-4",
    ),
    "A.java": (
        "class K {\n  static final int A = 1, B = 2;\n  void f() { int local; }\n}\ninterface I { int C = 1; }\n",
        "K.A 2-2, K.B 2-2, I.C 5-5",
    ),
    "a.c": (
        "#define A 3\nstatic int b = 1, *c, d[3];\nextern int e;\nint *f(void);\nint (*g)(void);\n"
        "void h() { int local; }\nstruct s { int member; };\n",
        "A 1-1, b 2-2, c 2-2, d 2-2, g 5-5",
    ),
    "a.cpp": (
        "class K {\n  static const int a = 1;\n  int member;\n  static K &f();\n  K();\n  operator int();\n};\n"
        "int K::b = 2;\n",
        "K.a 2-2, K.b 8-8",
    ),
    "a.cs": ("class K {\n  const int A = 1, B = 2;\n  void F() { int local = 1; }\n}\n", "K.A 2-2, K.B 2-2"),
    "a.rb": ("module M\n  A = [\n  1]\n  local = 1\n  def f; $g = 1; end\nend\nM::B = 2\n", "M.A 2-3, M.B 7-7"),
}


def parsed(path):
    return symbols(path, SOURCES[path][0].encode())


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "bom-crlf"])
@pytest.mark.parametrize("path", SOURCES)
def test_definitions(path, saved):
    source, expected = SOURCES[path]
    found = symbols(path, saved(source).encode())
    assert ", ".join(f"{each.name} {each.kind} {each.start}-{each.end}" for each in found) == expected


@pytest.mark.parametrize("path", VARIABLES)
def test_constants_and_variables(path):
    source, expected = VARIABLES[path]
    found = [each for each in symbols(path, source.encode()) if each.kind == "variable"]
    assert ", ".join(f"{each.name} {each.start}-{each.end}" for each in found) == expected


def test_log_gives_the_prompt_behind_a_constant(w):
    r = w.repo()
    a = r.agent()
    a.ask("list the limits")
    a.write(r.path / "a.py", VARIABLES["a.py"][0])
    rows = json.loads(r.prov("log", "a.py::LIMITS", "--json"))["lines"]
    assert [row["line"] for row in rows] == [1, 2, 3]
    assert {(row["symbol"], row["origin"]["prompt"]) for row in rows} == {("LIMITS", a.prompt)}


def test_a_function_beats_a_variable_of_the_same_name():
    found = symbols("a.py", b"def run(): 1\nrun = cached(run)\nclass A:\n size = 1\nclass B:\n def size(s): 1\n")
    assert [each.start for each in find(found, "run")] == [1]
    assert [each.name for each in find(found, "size")] == ["B.size"]
    assert [each.start for each in find(found, "A.size")] == [4]


@pytest.mark.slow
def test_log_gives_the_prompt_behind_a_definition_in_each_language(w):
    r = w.repo()
    a = r.agent()
    a.ask("every language")
    for path, (source, _) in SOURCES.items():
        a.write(r.path / path, source)
    r.commit()
    for path, (_, expected) in SOURCES.items():
        name, _, span = expected.split(", ")[-1].split()
        rows = json.loads(r.prov("log", f"{path}::{name}", "--json"))["lines"]
        assert f"{rows[0]['line']}-{rows[-1]['line']}" == span, path
        assert {(row["symbol"], row["origin"]["prompt"]) for row in rows} == {(name, a.prompt)}, path


def test_symbols_follow_the_working_tree_and_other_languages_keep_their_origins(w):
    r = w.repo()
    a = r.agent().adds("retry", file="retry.py").adds("backoff", file="backoff.lua")
    assert json.loads(r.prov("log", "retry.py:2", "--json"))["lines"][0]["symbol"] == "retry"
    r.write("retry.py", r.read("retry.py").replace("def retry", "def again"))
    assert json.loads(r.prov("log", "retry.py:2", "--json"))["lines"][0]["symbol"] == "again"
    [row] = json.loads(r.prov("log", "backoff.lua:2", "--json"))["lines"]
    assert (row["symbol"], row["origin"]["prompt"]) == (None, a.prompt)
    assert "give lines" in r.run(str(w.prov), "log", "backoff.lua::backoff", check=False).stderr


def test_an_exact_name_beats_a_suffix():
    found = symbols("a.py", b"def run(): 1\nclass A:\n def run(s): 1\n def go(s): 1\nclass B:\n def go(s): 1\n")
    assert [each.start for each in find(found, "run")] == [1]
    assert [each.name for each in find(found, "go")] == ["A.go", "B.go"]
    assert find(found, "A::go") == find(found, "A#go") == find(found, "A.go") != []
    assert find(found, "o") == find(found, "") == []
    assert [each.kind for each in find(parsed("a.rs"), "S")] == ["struct"]
    assert [each.name for each in find(parsed("a.js"), "A.#hide")] == ["A.#hide"]


def test_the_innermost_definition_encloses_a_line():
    names = [getattr(enclosing(parsed("a.py"), line), "name", None) for line in (1, 4, 6, 7, 8)]
    assert names == ["Cart", "Cart.total", "Cart.total.add", "Cart.total", None]


def test_other_languages_have_no_symbols():
    assert supported("SRC/MAIN.CPP") and not supported("notes.md") and not supported("py")
    assert symbols("notes.md", b"def f(): pass") == []


def test_asking_about_support_loads_no_parser():
    code = "import sys, parsers.symbols as s; sys.exit(not s.supported('a.py') or 'tree_sitter' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_deep_nesting_and_broken_code():
    deep = b"const x = " + b"[" * 20_000 + b"]" * 20_000 + b";\nfunction after() {}\n"
    assert [each.name for each in symbols("a.js", deep)] == ["x", "after"]
    assert "good" in [each.name for each in symbols("a.py", b"def good():\n    return '\xe9'\n\ndef bad(:\n")]


@given(
    st.sampled_from([*SOURCES.items(), *VARIABLES.items()]),
    st.integers(0, 300),
    st.integers(0, 30),
    st.binary(max_size=4),
)
def test_ranges_stay_inside_a_damaged_file(sample, at, cut, noise):
    path, (text, _) = sample
    source = text.encode()
    source = source[:at] + noise + source[at + cut :]
    for each in symbols(path, source):
        assert each.name and 1 <= each.start <= each.end <= source.count(b"\n") + 1
