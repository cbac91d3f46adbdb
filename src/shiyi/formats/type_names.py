"""Common names of entity types, which help to detect where a file keeps its types."""

import re

_USUAL_TYPE = re.compile(
    r"(?i)(per|pers|person|people|loc|location|place|org|organi[sz]ation|gpe|misc|company|product"
    r"|city|country|disease|drug|symptom|gene|protein|chemical|brand)([-_.]?(name|nam|nom))?"
    r"|nr|ns|nt|人名|人物|姓名|地名|地点|地址|机构名?|组织(名|机构)?|公司名?|疾病|药物|药品|症状|品牌|产品"
)


def is_usual_type(name: str) -> bool:
    return bool(_USUAL_TYPE.fullmatch(name))
