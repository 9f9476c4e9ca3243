"""A server on loopback that answers as MAST does."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

OBSERVATION_FIELDS = {
    "obsid": "string",
    "obs_id": "string",
    "obs_collection": "string",
    "project": "string",
    "provenance_name": "string",
    "target_name": "string",
    "dataproduct_type": "string",
    "sequence_number": "int",
    "t_exptime": "float",
    "t_min": "float",
    "distance": "float",
}
PRODUCT_FIELDS = dict.fromkeys(
    ["obsID", "obs_id", "obs_collection", "project", "description", "dataURI", "productFilename"],
    "string",
) | {"size": "int", "prvversion": "string"}
_STATUS = {"outage": 503, "gone": 404}


class StandIn(ThreadingHTTPServer):
    """Speaks as much of MAST's Portal API and name resolver as lightkurve and astroquery use."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.rows, self.files, self.requests = [], {}, []
        self.faults = {}  # for "search" or a file name, what goes wrong with the next requests
        self.times = []  # of the requests
        self.closing = threading.Event()

    def add(self, filename, content, target, author, sequence, exposure, mission="TESS", note=""):
        self.files[filename] = content
        number = str(len(self.rows) + 1)
        self.rows.append(
            {
                "obsid": number,
                "obsID": number,
                "obs_id": filename.removesuffix(".fits"),
                "obs_collection": mission,
                "project": mission,
                "provenance_name": author,
                "target_name": target,
                "dataproduct_type": "timeseries",
                "sequence_number": sequence,
                "t_exptime": exposure,
                "t_min": 58325.0,
                "distance": 0.0,
                "description": note or "Light curves",
                "dataURI": f"mast:{mission}/product/{filename}",
                "productFilename": filename,
                "size": len(content),
                "prvversion": "1",
            }
        )

    def downloads(self):
        return [name for name in self.requests if name in self.files]

    def answer(self, request):
        if request["service"] == "Mast.Caom.Products":
            wanted, fields = request["params"]["obsid"].split(","), PRODUCT_FIELDS
            rows = [row for row in self.rows if row["obsid"] in wanted]
        else:  # a search by position has no target_name, and so finds every star
            rows, fields = self.rows, OBSERVATION_FIELDS
            for criterion in request["params"]["filters"]:
                rows = [row for row in rows if row[criterion["paramName"]] in criterion["values"]]
        return {
            "status": "COMPLETE",
            "fields": [{"name": name, "type": kind} for name, kind in fields.items()],
            "data": [{name: row[name] for name in fields} for row in rows],
            "paging": {"page": 1, "pagesFiltered": 1},
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if self.path.endswith("/columnsconfig"):
            reply = {name: {"type": kind} for name, kind in OBSERVATION_FIELDS.items()}
            self.reply("columns", json.dumps(reply).encode())
        else:
            assert self.path == "/api/v0/invoke"
            reply = self.server.answer(json.loads(form["request"][0]))
            self.reply("search", json.dumps(reply).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        if url.path == "/api/v0.1/Download/file":
            filename = query["uri"][0].rpartition("/")[2]
            self.reply(filename, self.server.files[filename])
        else:
            star = {"searchString": query["name"][0].lower(), "resolver": "TIC", "ra": 1, "decl": 2}
            self.reply("resolver", json.dumps({"resolvedCoordinate": [star]}).encode())

    def reply(self, what, content):
        self.server.requests.append(what)
        self.server.times.append(time.time())
        faults = self.server.faults.get(what)
        fault = faults.pop(0) if faults else None
        if fault == "hang":
            self.server.closing.wait()
            return
        short = content[: len(content) // 2]
        content = {"web page": b"<html>Down for maintenance</html>", "short": short}.get(
            fault, content
        )
        # A pair is a status and its Retry-After.
        status, pause = fault if isinstance(fault, tuple) else (_STATUS.get(fault, 200), None)
        self.send_response(status)
        if pause:
            self.send_header("Retry-After", pause)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(short if fault == "cut" else content)

    def log_message(self, *_):
        pass
