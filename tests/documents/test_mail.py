"""E-mail, with its headers, its bodies and its attachments."""

import base64
import io
import socket
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import pytest

import shiyi


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "mail").write_bytes(bytes(content))
        return shiyi.read(tmp_path / "mail")

    return run


def message(body="正文", **headers):
    mail = EmailMessage()
    for name, value in headers.items():
        mail[name] = value
    mail.set_content(body)
    return mail


def attach(mail, name, content):
    mail.add_attachment(content, maintype="application", subtype="octet-stream", filename=name)


def saved(save):
    content = io.BytesIO()
    save(content)
    return content.getvalue()


def texts(documents):
    return [document.text for document in documents]


def test_headers_are_decoded_as_mail_programs_do(read):
    def word(content):
        return b"=?gb2312?B?" + base64.b64encode(content) + b"?="

    name = "王赟的合同".encode("gbk")  # 赟 is not in GB2312, and the two words cut it in half.
    headers = (
        b"Subject: Re: %s\r\n %s\r\nFrom: %s <a@b.c>\r\nCc: =?utf-8?q?Zo=C3=AB_Li?= <z@b.c>\r\n"
    )
    headers %= word(name[:3]), word(name[3:]), "商陆".encode("gbk")
    documents = read(headers + b"Content-Type: text/plain; charset=gb2312\r\n\r\n" + name)
    assert [(each.meta["part"], each.text) for each in documents] == [
        ("subject", "Re: 王赟的合同"),
        ("from", "商陆 <a@b.c>"),
        ("cc", "Zoë Li <z@b.c>"),
        ("body", "王赟的合同"),
    ]


@pytest.mark.parametrize(
    ("html", "expected"), [("<p>青<b>屿</b>", "青屿"), ("<img src=a>", "正文")]
)
def test_one_version_of_the_body_is_read(read, html, expected):
    mail = message()
    mail.add_alternative(html, subtype="html")
    assert texts(read(mail)) == [expected]


def test_flowed_and_quoted_lines_are_joined(read):
    mail = message("青屿建 \n设\n> 晏如 \n> 初\n>> 商陆\n")
    mail.set_param("format", "flowed")
    mail.set_param("delsp", "yes")
    assert texts(read(mail)) == ["青屿建设", "晏如初", "商陆"]


def test_attachments_are_read_or_else_named(read, caplog):
    word, book, mail = docx.Document(), openpyxl.Workbook(), message()
    word.add_paragraph("青屿建设")
    book.active.append(["商陆", "雾溪镇"])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("b.md", "**晏**如初")
    attach(mail, "合同.docx", saved(word.save))
    attach(mail, "表.xlsx", saved(book.save))
    attach(mail, "a.zip", archive.getvalue())
    attach(mail, "照片.png", b"\x89PNG\0")
    attach(mail, "c.rar", b"Rar!\x1a\0")
    mail.add_attachment("髙橋", charset="cp932", filename="d.txt")
    mail.add_attachment(message("转发", Subject="旧事"), filename="e.eml")
    documents = read(mail)[1:]
    assert [(each.meta["attachment"], each.text) for each in documents] == [
        ("合同.docx", "青屿建设"),
        ("表.xlsx", "商陆\t雾溪镇"),
        ("a.zip/b.md", "晏如初"),
        ("d.txt", "髙橋"),
        ("e.eml", "旧事"),
        ("e.eml", "转发"),
    ]
    assert documents[0].meta == {"file": "mail", "attachment": "合同.docx", "paragraph": 1}
    assert "could not read 2 attachments: 照片.png, c.rar (this is a RAR archive)" in caplog.text


def test_nothing_outside_the_mail_is_opened(read, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    (tmp_path / "own.txt").write_text("private")
    mail = message()
    mail.add_alternative(
        f'<!DOCTYPE a [<!ENTITY x SYSTEM "{tmp_path}/own.txt">]><p>&x;<img src="http://localhost/">',
        subtype="html",
    )
    attach(mail, f"{tmp_path}/own.ann", b"T1\tPER 0 7\tprivate\n")
    assert "private" not in "".join(texts(read(mail)))


def test_a_mailbox_gives_every_message(read):
    box = b"".join(b"From a@b.c Tue Mar 11 09:12:00 2025\n" + bytes(message(t)) for t in "甲乙")
    assert [(each.meta["message"], each.text) for each in read(box)] == [(1, "甲"), (2, "乙")]


def test_a_forwarded_message_in_base64_is_decoded(read):
    start = b"To: a@b.c\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    assert texts(read(start + base64.encodebytes(bytes(message("转发"))))) == ["a@b.c", "转发"]


@pytest.mark.parametrize("wrap", [b"=\r\n", b"=  \n", b"=\r"])
def test_quoted_printable_lines_are_joined(read, wrap):
    start = b"MIME-Version: 1.0\nContent-Transfer-Encoding: quoted-printable\n\n"
    assert texts(read(start + b"=E9=9D" + wrap + b"=92" + "屿".encode())) == ["青屿"]


def test_a_memo_is_not_mail(read):
    memo = "To: All staff\nFrom: Ann Lee\nDate: 5 May\nRe: Acme"
    assert texts(read(memo.encode())) == memo.splitlines()


def test_a_mail_that_was_cut_short_gives_what_it_has(read, caplog):
    start = b"To: a@b.c\nContent-Type: multipart/mixed; boundary=x\n\n--x\n"
    assert texts(read(start + b"Content-Transfer-Encoding: base64 \n\nQW5uI"))[-1] == "Ann"
    assert "cut short" in caplog.text


def test_deep_nesting_is_refused(read):
    with pytest.raises(shiyi.ShiyiError, match="limit of 30 levels"):
        read(b"To: a@b.c\n" + b"Content-Type: message/rfc822\n\n" * 2000)


def test_mail_files_within_mail_files_have_a_limit(read, caplog):
    mail = message("0")
    for level in "12345":
        inner, mail = mail, message(level)
        attach(mail, "a.eml", bytes(inner))
    assert texts(read(mail)) == ["5", "4", "3", "2"]
    assert "nested past the limit of 3" in caplog.text
