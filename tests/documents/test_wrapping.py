"""Hard-wrapped text is joined, and nothing else is."""

import random
import textwrap

import pytest

import shiyi
from tests.helpers import PEOPLE, sentences

TEXTS = [document.text for document in sentences(300)]
ENGLISH = (
    "The board of Northwind Traders met on Monday and asked Dr. Maria Anders to review the lease "
    "with Alpine Ski House, which ends in May. She will report to the New York office next week."
)


@pytest.fixture
def read(tmp_path):
    def run(lines, **options):
        (tmp_path / "a.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return [document.text for document in shiyi.read(tmp_path / "a.txt", **options)]

    return run


def cut(text, width):
    return [text[start : start + width] for start in range(0, len(text), width)]


@pytest.mark.parametrize("width", [20, 32, 41])
@pytest.mark.parametrize(("indent", "gap"), [("　　", []), ("", [""])])
def test_chinese_paragraphs_come_back_whole(read, width, indent, gap):
    texts = [text.rstrip("。") + "。" for text in TEXTS]
    paragraphs = [indent + "".join(texts[at : at + 9]) for at in range(0, 90, 9)]
    lines = [line for paragraph in paragraphs for line in cut(paragraph, width) + gap]
    assert read(["判决书", "", *lines]) == ["判决书", *paragraphs]
    assert read(lines, split="lines") == read(lines, format="text") == list(filter(None, lines))


@pytest.mark.parametrize("width", range(40, 81, 5))
def test_english_paragraphs_come_back_whole(read, width):
    lines = textwrap.wrap(ENGLISH, width)
    assert read([*lines, "", *lines]) == [ENGLISH] * 2


def test_double_spaced_lines_are_joined(read):
    paragraph = "　　" + "。".join(text.rstrip("。") for text in TEXTS[:9]) + "。"
    assert read([f"{line}\n" for line in cut(paragraph, 25)]) == [paragraph]


def test_a_roster_within_wrapped_text_stays_apart(read):
    paragraph = "　　" + "。".join(text.rstrip("。") for text in TEXTS[:30]) + "。"
    roster = [
        "岑望舒 陆栖迟 晏如初 裴云舟 盛怀瑾 容与时",
        "骆闻笛 凌晚舟 卓见微 舒望野 邢照晚 邱远山",
    ]
    assert read([*cut(paragraph, 20), "", *roster]) == [paragraph, *roster]


def same_width_records():
    draw = random.Random(0)
    records = [
        f"{draw.choice(PEOPLE)}，男，19{draw.randint(50, 99)}年生，住青石路{n}号"
        for n in range(10, 40)
    ]
    return [*records, "以上。"]


@pytest.mark.parametrize(
    "lines",
    [
        TEXTS,
        sorted((text.rstrip("。") for text in TEXTS), key=len),
        [f"雾溪镇第{number}号青屿建设集团有限责任公司" for number in range(100, 140)],
        same_width_records(),
        [
            "张三，男，1980年1月2日出生，汉族，住北京市朝阳区建国路1号",
            "欧阳望之，女，1975年11月12日出生，汉族，住上海市浦东新区",
            "李四，男，1990年3月4日出生，回族，住广州市天河区体育西路2号",
            "王小五，女，1985年5月6日出生，汉族，住深圳市南山区科技路",
            "以上四人。",
        ],
        ["白日依山尽黄河入海流欲穷千里目，"] * 6 + ["更上一层楼。"],
        [f"Northwind Traders Holding Company No {number}" for number in range(30)] + ["Acme Inc."],
        [
            "汤底很鲜。老板商陆待人热情下回带朋友再来",
            "分量不小！从雾溪车站出来拐个弯就能看见了",
            "环境普通。周末排队太久等了快有一个半小时",
            "挺好的。",
            "停车不便。不过青屿码头的日落确实值得一看",
            "一般吧。",
        ],
    ],
    ids=["texts", "sorted", "companies", "records", "parties", "verse", "english", "reviews"],
)
def test_one_text_a_line_is_never_joined(read, lines):
    assert read(lines) == lines
