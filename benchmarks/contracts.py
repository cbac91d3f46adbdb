"""Invented leases and loans with their rows, in three layouts each, and of any length."""

import random
from collections.abc import Callable
from datetime import date, timedelta

from shiyi import Document, Record

_Contract = tuple[list[list[str]], list[dict[str, str]]]
"""The lines of each part, between which the standard clauses go, and the rows."""

_EQUIPMENT = (
    "塔式起重机",
    "履带挖掘机",
    "混凝土泵车",
    "柴油发电机组",
    "压路机",
    "电动叉车",
    "装载机",
)
_CLAUSES = (
    "因不可抗力致使合同不能履行的，双方互不承担违约责任。",
    "任何一方变更通讯地址的，应提前书面通知对方。",
    "本合同未尽事宜，由双方另行协商并签订补充协议。",
    "未经对方书面同意，任何一方不得转让合同权利。",
)
_CLAUSES_OF_LONG_CONTRACTS = (
    *_CLAUSES,
    "双方对在履行本合同中知悉的商业秘密负有保密义务。",
    "本合同的订立、效力及解释均适用中华人民共和国法律。",
    "发生争议时应先协商，协商不成的，向合同签订地法院起诉。",
    "本合同一式四份，双方各执两份，具有同等效力。",
    "逾期超过三十日的，守约方有权解除合同并要求赔偿损失。",
)


class Contracts:
    def __init__(self, seed: str) -> None:
        self._chance = random.Random(seed)

    def documents(self, kind: str, count: int, length: int = 0, gaps: float = 0) -> list[Document]:
        """Return "leases" or "loans", with this share of their cells left empty.

        With a `length`, clauses that no short contract has pad each one to so many characters.
        """
        write: Callable[[int], _Contract] = {"leases": self._lease, "loans": self._loan}[kind]
        documents = []
        for number in range(count):
            (first, *parts), rows = write(number % 3)
            later = (x for part in parts for x in [*self._clauses(length // len(parts)), *part])
            records = [
                Record({name: [] if self._chance.random() < gaps else x for name, x in row.items()})
                for row in rows
            ]
            documents.append(Document("\n".join([*first, *later]), records=records))
        return documents

    def _lease(self, layout: int) -> _Contract:
        lessor, lessee, guarantor, signed = (
            self._company(),
            self._company(),
            self._person(),
            self._date(),
        )
        number = f"ZL{self._chance.randrange(10_000):04}"
        names = self._chance.sample(_EQUIPMENT, self._chance.choice([1, 1, 2, 3]))
        items = [(name, self._amount()) for name in names]
        parties = [
            [f"出租方（甲方）：{lessor}", f"承租方（乙方）：{lessee}"],
            [f"{lessee}（下称承租人）向{lessor}（下称出租人）租用设备。"],
            [f"承租单位：{lessee}  联系人：{self._person()}", f"出租单位：{lessor}"],
        ][layout]
        goods = [
            [f"（{n}）{name}2台，租金合计{rent}。" for n, (name, rent) in enumerate(items, 1)],
            ["租赁物为" + "；".join(f"{name}，租金{rent}" for name, rent in items) + "。"],
            ["设备名称\t数量\t租金", *(f"{name}\t1台\t{rent}" for name, rent in items)],
        ][layout]
        parts = [
            ["设备租赁合同", f"合同编号：{number}", *parties],
            [*goods, f"押金{self._amount()}，应于{self._date()}前付清。"],
            [
                f"{guarantor}自愿提供连带责任保证。",
                f"出租方（盖章）：{lessor}",
                f"签订日期：{signed}",
            ],
        ]
        shared = {
            "合同号": number,
            "出租方": lessor,
            "承租方": lessee,
            "签订日期": signed,
            "保证人": guarantor,
        }
        return parts, [shared | {"设备": name, "租金": rent} for name, rent in items]

    def _loan(self, layout: int) -> _Contract:
        lender, borrower, agent = self._company(), self._company(), self._company()
        rate, penalty = (f"{self._chance.randrange(x, x + 400) / 100}%" for x in (300, 800))
        count = self._chance.choice([1, 1, 2, 3, 4])
        drawn = [(self._amount(), self._date(), self._date()) for _ in range(count)]
        parties = [
            [
                f"甲方（出借人）：{lender}",
                f"法定代表人：{self._person()}",
                f"乙方（借款人）：{borrower}",
            ],
            [f"借款人：{borrower}", f"贷款人：{lender}", f"监管方：{agent}"],
            [f"经协商，{lender}同意向{borrower}提供借款，由{agent}代为划付。"],
        ][layout]
        terms = self._chance.choice(
            [
                [
                    "放款日\t金额\t到期日",
                    *(f"{start}\t{sum_}\t{end}" for sum_, start, end in drawn),
                ],
                [f"借款{sum_}，于{start}发放，{end}到期。" for sum_, start, end in drawn],
                [f"借款金额：{sum_}\n借款期限：自{start}起至{end}止" for sum_, start, end in drawn],
            ]
        )
        parts = [
            ["借款合同", *parties],
            [*terms, f"手续费为{self._amount()}。"],
            [f"借款年利率为{rate}，逾期按{penalty}计收罚息。"],
            [f"借款人（盖章）：{borrower}", f"贷款人（盖章）：{lender}", self._date()],
        ]
        shared = {"出借人": lender, "借款人": borrower, "利率": rate}
        return parts, [shared | {"金额": x, "放款日": a, "到期日": b} for x, a, b in drawn]

    def _clauses(self, length: int) -> list[str]:
        lines = [self._chance.choice(_CLAUSES)]
        while sum(map(len, lines)) < length:
            sentences = self._chance.sample(_CLAUSES_OF_LONG_CONTRACTS, 3)
            lines.append(f"第{len(lines)}条 {''.join(sentences)}")
        return lines

    def _company(self) -> str:
        city = self._chance.choice(["苏州", "成都市", "青岛", "广西", "厦门", ""])
        name = "".join(self._chance.sample("澄岚砚栖泓翊珩霁邈樾昶琮衡嵩沅", 2))
        trade = self._chance.choice(["建设工程", "路桥", "物流", "食品", "新材料", "矿业"])
        return f"{city}{name}{trade}{self._chance.choice(['有限', '有限责任', '股份有限'])}公司"

    def _person(self) -> str:
        given = self._chance.sample("明华芳伟静磊婷超敏峰雪涛", self._chance.randint(1, 2))
        return self._chance.choice("赵钱孙李周吴郑王冯陈褚卫蒋沈韩杨") + "".join(given)

    def _amount(self) -> str:
        yuan = self._chance.randrange(200, 9000) * 100
        return self._chance.choice([f"{yuan:,}元", f"{yuan / 10_000:g}万元", f"¥{yuan:,}.00"])

    def _date(self) -> str:
        day = date(2025, 1, 1) + timedelta(self._chance.randrange(700))
        return self._chance.choice([f"{day.year}年{day.month}月{day.day}日", day.isoformat()])
