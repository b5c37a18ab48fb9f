import subprocess
import sys


def test_importing_the_package_loads_no_heavy_dependency():
    code = "import sys, gating; print(*sorted({'numba', 'pandas', 'scipy'} & set(sys.modules)))"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert result.stdout.split() == []
