"""Run every benchmark in turn. Nothing else should be using the machine."""

import subprocess
import sys
from pathlib import Path

SUPPORT = {"driving", "everything", "harness", "studies", "tissues"}

if __name__ == "__main__":
    failed = []
    for script in sorted(Path(__file__).parent.glob("*.py")):
        if script.stem not in SUPPORT:
            print(f"\n## {script.stem}\n", flush=True)
            if subprocess.run([sys.executable, script], check=False).returncode:
                failed.append(script.name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
