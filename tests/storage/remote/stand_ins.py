"""The few calls of the Hugging Face hub and of Google Cloud Storage that a reader makes."""

import hashlib
import json
import re
import zlib
from urllib.parse import parse_qsl, quote, urlsplit

from tests.storage.remote.servers import WebHandler


class _Api(WebHandler):
    def send_json(self, value, status=200, headers=None):
        headers = {"Content-Type": "application/json", **(headers or {})}
        self.answer(status, json.dumps(value).encode(), headers)

    def below(self, prefix):
        """The files and the folders directly under a prefix."""
        names = [name for name in self.server.files if name.startswith(prefix)]
        folders = {found[0] for name in names if (found := re.match("[^/]*/", name[len(prefix) :]))}
        files = [name for name in names if "/" not in name[len(prefix) :]]
        return sorted(files), sorted(prefix + name for name in folders)


class HubHandler(_Api):
    """The dataset ada/pets. Files over 1 kB lie on `server.store`; `server.token` gates it."""

    def route(self, name):
        server = self.server
        api = re.fullmatch(r"api/datasets/ada/pets(?:/(revision|tree)/([^/]+)/?(.*))?", name)
        found = api or re.fullmatch(r"datasets/ada/pets/(resolve)/([^/]+)/(.+)", name)
        if not found:
            return self.refuse(404, "RepoNotFound")
        call, revision, path = found.groups()
        if revision not in (None, "main", "v1"):
            self.refuse(404, "RevisionNotFound")
        elif call == "tree":
            self.send_tree(path)
        elif call != "resolve":
            self.send_json({"id": "ada/pets"})
        elif server.token and self.headers["Authorization"] != f"Bearer {server.token}":
            self.refuse(401, "GatedRepo")
        elif "lfs" in (facts := self.facts(path)):
            server.store.files[digest := facts["lfs"]["oid"]] = server.files[path]
            location = f"{server.store.url}/{digest}?name=%22{quote(path, safe='')}%22"
            self.answer(302, headers={"Location": location, "X-Linked-Etag": f'"{digest}"'})
        else:
            self.send_file(server.files[path], {"ETag": f'W/"{facts["oid"]}"'})

    def send_tree(self, path):
        files, folders = self.below(path + "/" if path else "")
        if not (files or folders):
            return self.refuse(404, "EntryNotFound")
        folders = [{"type": "directory", "oid": "0", "path": one[:-1]} for one in folders]
        self.send_json([*folders, *map(self.facts, files)])

    def facts(self, path):
        data = self.server.files[path]
        size, digest = len(data), hashlib.sha256(data).hexdigest()
        large = {"lfs": {"oid": digest, "size": size, "pointerSize": 130}} if size > 1000 else {}
        return {"type": "file", "path": path, "size": size, "oid": digest[-40:], **large}

    def refuse(self, status, code):
        self.send_json({"error": code}, status, {"X-Error-Code": code})


class GoogleHandler(_Api):
    """The bucket pets. Without `server.listings`, objects can be fetched but not listed."""

    def route(self, name):
        server, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        found = re.fullmatch(r"(download/)?storage/v1/b/pets/o/?(.*)", name)
        key = found[2] if found else None
        if status := server.fault(key, 0):
            self.refuse(status)
        elif key in server.files and not found[1]:
            self.send_json(self.facts(key))
        elif key in server.files:
            current = self.facts(key)["generation"]
            if query.get("generation", current) != current:
                return self.refuse(404)
            self.send_file(server.files[key], {})
        elif not server.listings:  # who may not list must not learn what is absent
            self.refuse(403)
        elif key == "":
            files, folders = self.below(query.get("prefix", ""))
            items = list(map(self.facts, files))
            self.send_json({"kind": "storage#objects", "items": items, "prefixes": folders})
        else:
            self.refuse(404)

    def facts(self, key):
        data = self.server.files[key]
        size, generation = str(len(data)), str(zlib.crc32(data))
        return {"bucket": "pets", "name": key, "size": size, "generation": generation}

    def refuse(self, status):
        message = {401: "Invalid Credentials", 403: "Permission denied", 404: "No such object"}
        self.send_json({"error": {"code": status, "message": message[status]}}, status)
