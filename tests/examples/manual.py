"""Checks that each link in the manual leads somewhere, and that the source has each message that it explains."""

import re
import sys
from pathlib import Path

pages = [*Path().glob("*.md"), *Path("docs").glob("*.md")]
faults = []
for page in pages:
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())):
        target = page.parent / file if file else page
        if not target.exists():
            faults.append(f"{page}: there is no {file}")
        elif anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            if anchor not in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]:
                faults.append(f"{page}: there is no {file}#{anchor}")

files = [file for folder in ("include", "tools/kernelc") for file in Path(folder).rglob("*") if file.is_file()]
source = re.sub(r'"\s+"', "", "".join(file.read_text() for file in files))
messages = re.findall(r"(?m)^\| `([^`]+)`", Path("docs/troubleshooting.md").read_text())
faults += [f"no message has '{part}'" for message in messages for part in message.split("…") if part.strip() not in source]
sys.exit("\n".join(faults if messages else ["no message was found"]) or None)
