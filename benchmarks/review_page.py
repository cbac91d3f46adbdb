"""Time the review page with 50,000 findings, in headless Chromium."""

import random
import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from shiyi import Document
from shiyi.analysis.findings import Audit, Finding
from shiyi.api.audit_files import write_audit

FINDINGS = 50_000
REPEATS = 21

# From the event until the page is laid out again, which leaves out Playwright's own delays.
TIMED = """(key) => {
    const start = performance.now();
    if (key === "filter") {
        document.querySelector("[name=score]").dispatchEvent(new Event("input", { bubbles: true }));
    } else {
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    }
    document.body.offsetHeight;
    return performance.now() - start;
}"""


def invented() -> tuple[Audit, list[Document]]:
    """Each finding has a text of 60 characters. A tenth share one string; the rest are unique."""
    chance = random.Random(0)
    documents, findings = [], []
    for number in range(FINDINGS):
        text = "".join(chr(chance.randrange(0x4E00, 0x9000)) for _ in range(60))
        text = text if number % 10 else f"{text[:20]}青禾镇{text[23:]}"
        documents.append(Document(text))
        findings.append(Finding("missed", number, 20, 23, "LOC", text[20:23], 1 - number / 1e5))
    return Audit(findings, {"LOC": 0.5}), documents


def main() -> None:
    audit, documents = invented()
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        start = time.process_time()
        write_audit(audit, documents, folder, name="invented", overwrite=True)
        file = Path(folder, "review.html")
        print(f"write: {time.process_time() - start:.1f} s, {file.stat().st_size / 1e6:.1f} MB")

        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(file.as_uri())
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].duration")
        print(f"load: {loaded / 1000:.1f} s")
        for key in ("a", "u", "ArrowDown", "filter"):
            times = [page.evaluate(TIMED, key) for _ in range(REPEATS)]
            print(f"{key}: median {median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
