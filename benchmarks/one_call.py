"""Time one public function: `python one_call.py '[NAME, ARGUMENTS, OPTIONS]' FILE`."""

import json
import sys
from pathlib import Path

from timing import call

import crimescape

if __name__ == "__main__":
    name, arguments, options = json.loads(sys.argv[1])
    function = getattr(crimescape, name)
    Path(sys.argv[2]).write_text(str(call(lambda: function(*arguments, **options)).seconds))
