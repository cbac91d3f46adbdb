"""Protects text that a Markdown parser would take for markup and drop.

Most of it gets a zero-width space, which breaks the syntax and is removed with other invisible
characters when the rendered page is read.
"""

import re
from collections import defaultdict

MASK = "\0"
"""Stands for a star that hides a character. The parser removes this character from its input."""

_ELEMENT = re.compile(
    "a|abbr|address|article|aside|audio|b|big|blockquote|body|[bh]r|button|caption|center|cite|code"
    "|col(group)?|d[dlt]|del|details|div|em|fig(caption|ure)|font|footer|form|h[1-6]|head(er)?|html"
    "|i|iframe|img|input|ins|kbd|label|li|main|mark|math|m[ino]|m(frac|row|su[bp])|nav|noscript"
    "|[ou]l|option|p|picture|pre|q|r[bpt]|ruby|s|samp|script|section|select|small|span|strike"
    "|strong|style|su[bp]|summary|svg|table|t(body|foot|head|[dhrt])|time|title|u|var|video|wbr"
)
_TAG = re.compile(r"(?<!\]\()</?(?P<name>[A-Za-z][A-Za-z\d-]*+)(?P<attributes>\s[^<>]*+|/)?>")
_FLAGS = re.compile(r"(?i)([\s/]|open|hidden|controls|checked|selected|disabled|nowrap|markdown)*")
_ASSIGNMENT = re.compile(r"\s[A-Za-z:-]+\s*=")
_LABEL = re.compile(r"\[([^\[\]\n]+)\](?!:)")
_DEFINITION = re.compile(r"\[(?P<label>[^\[\]\n]+)\]:(?=\s*(?P<target>\S{0,200}))")
_ADDRESS = re.compile(r"<?([a-z]+:|[./#]|.*\.[A-Za-z]|[a-z\d_-]+/)")
_YEAR_OR_CODE = re.compile(r"(?<!\d)\d{4,9}(?=[.)]\s)")

_STARS = re.compile(r"(?<!\\)\*+")
_AFTER_SURNAME = re.compile(
    "(?<=[王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏"
    "吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付傅方白邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严"
    "覃武戴莫孔汤常温康施牛樊葛邢齐乔伍庞颜倪庄聂章鲁岳翟殷詹申耿兰焦俞左柳甘祝包宁尚符舒阮柯纪梅童凌"
    "張劉陳楊黃趙吳孫馬羅鄭謝許韓馮鄧蕭葉蘇呂盧某])"
    "(?<![甲乙丙双对各]方)(?<![关由位对在属]于)"
)
_AFTER_MASK = re.compile("有限|公司|集团|银行|医院|先生|女士|小区|[省市区县镇乡村路街号室]")
_IN_NUMBER_OR_CODE = re.compile(r"(?<=\d)\*+[\dXx]|(?<=[A-Za-z\d])\*{3,}[A-Za-z\d]")
_IN_LATIN_WORD = re.compile(r"(?<=[A-Za-z\d])\*+[A-Za-z\d]")
_OPENS_EMPHASIS = re.compile(r"\*++[\w“‘「『《（【\[]|(?<!\w)\*++\S")


def protected(source: str) -> str:
    """Escape plain text that a Markdown parser would mistake for a tag, link or list number."""
    used = {label.casefold() for label in _LABEL.findall(source)}

    def definition(found: re.Match[str]) -> str:
        is_link = found["label"].casefold() in used and _ADDRESS.match(found["target"])
        is_comment = found["target"] in ("#", "<>")
        return found[0] if is_link or is_comment else f"[{found['label']}]\u200b:"

    source = _DEFINITION.sub(definition, source)
    source = _YEAR_OR_CODE.sub("\\g<0>\u200b", source)
    return _TAG.sub(lambda tag: tag[0] if _is_html(tag) else f"<\u200b{tag[0][1:]}", source)


def with_masks(paragraph: str) -> str:
    """Replace asterisks that censor text, as in 张** and 138****1234, with a placeholder.

    The parser would read two such runs of asterisks as emphasis. Real emphasis in Chinese also
    starts mid-word, so a pair of runs is replaced only if both look like censoring.
    """
    runs = list(_STARS.finditer(paragraph))
    waiting: dict[int, list[re.Match[str]]] = defaultdict(list)
    for run in reversed(runs):
        waiting[len(run[0])].append(run)
    characters = list(paragraph)
    opened: set[int] = set()  # The lengths of the runs whose emphasis has not ended.
    for run in runs:
        length = len(run[0])
        later = waiting[length]
        later.pop()
        can_open = _OPENS_EMPHASIS.match(paragraph, run.start())
        has_partner = can_open and len(later) % 2 == 1 and not _looks_like_mask(later[-1])
        if _IN_NUMBER_OR_CODE.match(paragraph, run.start()):
            characters[run.start() : run.end()] = MASK * length
        elif length in opened:
            opened.remove(length)
        elif length == sum(opened):
            opened.clear()
        elif _looks_like_mask(run) and not has_partner:
            characters[run.start() : run.end()] = MASK * length
        elif can_open:
            opened.add(length)
    return "".join(characters)


def _looks_like_mask(run: re.Match[str]) -> bool:
    return len(run[0]) > 3 or bool(
        _AFTER_SURNAME.match(run.string, run.start())
        or _IN_LATIN_WORD.match(run.string, run.start())
        or _AFTER_MASK.match(run.string, run.end())
    )


def _is_html(tag: re.Match[str]) -> bool:
    """Return whether `tag` is real HTML, and not a name in angle brackets such as <Time Inc>."""
    name, attributes = tag["name"], tag["attributes"] or ""
    if _ASSIGNMENT.search(attributes):
        return True
    is_word = name.istitle() and len(name) > 2
    return bool(_ELEMENT.fullmatch(name.lower()) and _FLAGS.fullmatch(attributes)) and not is_word
