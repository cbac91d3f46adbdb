"""Finds the input text within an LLM prompt, and the entity type that the prompt asks about."""

import re
from collections.abc import Collection, Sequence
from os.path import commonprefix

_TEXT_MARKER = re.compile(
    r"(?im)(?:^|(?<=[。.?？!！:：]))[ #]*(?:(?:输入|待识别|待抽取)?(?:文本|句子)(?:内容)?|原文|输入"
    r"|(?:input )?text|sentence|input|passage) ?[:：]\s*"
)
_TRAILER = re.compile(
    r"(?im)\n[ #]*(?:答案?|回答|输出|结果|.{0,6}选项|实体类型|实体|answer|output|response|entities"
    r"|options?|entity types?) ?[:：]"
)
_VERB = (
    "抽取|提取|识别|找出|列出|标出|标注|找到|有哪些|是什么"
    r"|\b(?:extract|identify|find|list|recogni[sz]e|tag|label)\b"
)
_OBJECT = r"实体(?!经济|店)|文本|句|下面|以下|下列|上述|entit|\btext\b|sentence|following"
_INSTRUCTION = re.compile(rf"(?i)(?=.*(?:{_VERB}))(?=.*(?:{_OBJECT}))|.*(?:\bNER\b|JSON)")
_QUESTIONS = (
    re.compile(r"(?i)what describes (.{1,60}?) in the text"),
    re.compile(r"(?i)(?:extract|find|list) (?:all )?(?:the )?(.{1,30}?) entities"),
    re.compile(
        r"[中里](?:的|有哪些|所有的?)[“\"]?(\w{1,12}?)[”\"]?(?:实体)?(?:有哪些|是什么)?(?:[？?。：:\n]|$)"
    ),
)
_NO_TYPE = re.compile(r"(?i)(所有|全部)?的?(命名)?(实体)?|named|all|the|.*[和与及].*")
_LONGEST_INSTRUCTION = 300


class Template:
    """The opening and closing words that all the prompts of one file share."""

    def __init__(self, prompts: Collection[str]) -> None:
        # With fewer, what they share may be chance.
        distinct = list(set(prompts)) if len(set(prompts)) > 2 else []
        start = commonprefix(distinct)  # noqa: RUF071 - these are not paths.
        end = commonprefix([prompt[::-1] for prompt in distinct])[::-1]  # noqa: RUF071
        self._before = start[: max(map(start.rfind, "\n:：。")) + 1]
        self._after = end[end.find("\n") :] if "\n" in end else ""

    def text_in(self, prompt: str, strings: Sequence[str]) -> str:
        """Return the text to label in a prompt, never cutting off the entity names in `strings`."""
        text = prompt
        wanted = [string for string in strings if string in prompt]
        for cut in (self._shared, _before_marker, _trailer, _first_lines, _last_lines, _lead_in):
            shorter = cut(text)
            if shorter.strip() and all(string in shorter for string in wanted):
                text = shorter
        return text if text == prompt else text.strip()

    def _shared(self, prompt: str) -> str:
        return prompt.removeprefix(self._before).removesuffix(self._after)


def without_marker(text: str) -> str:
    return text[marker.end() :] if (marker := _TEXT_MARKER.match(text)) else text


def type_asked(question: str) -> str | None:
    found = (match[1] for form in _QUESTIONS if (match := form.search(question[-500:])))
    return next((name for name in found if not _NO_TYPE.fullmatch(name)), None)


def _is_instruction(words: str) -> bool:
    return len(words) <= _LONGEST_INSTRUCTION and bool(_INSTRUCTION.match(words))


def _before_marker(prompt: str) -> str:
    """Cut a prompt up to its last marker like "Text:", which also drops any few-shot examples."""
    return prompt[max((marker.end() for marker in _TEXT_MARKER.finditer(prompt)), default=0) :]


def _trailer(prompt: str) -> str:
    return prompt[: trailer.start()] if (trailer := _TRAILER.search(prompt)) else prompt


def _first_lines(prompt: str) -> str:
    *lines, last = prompt.strip().split("\n")
    count = next((n for n, line in enumerate(lines) if line and not _is_instruction(line)), None)
    return prompt if not lines or count == 0 else "\n".join([*lines[count or len(lines) :], last])


def _last_lines(prompt: str) -> str:
    text, _, last = prompt.rstrip().rpartition("\n")
    return text if _is_instruction(last) else prompt


def _lead_in(prompt: str) -> str:
    lead = re.match(r"[^\n]{1,200}?(?:[:：]|[。？]|[.?] )", prompt)
    return prompt[lead.end() :] if lead and _is_instruction(lead[0]) else prompt
