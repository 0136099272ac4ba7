"""Makes small office files, books and mail for the loaders' tests."""

import io
import random
import struct
import zipfile

TRANSITIONAL = "http://schemas.openxmlformats.org/{}/2006/{}"
STRICT = "http://purl.oclc.org/ooxml/{}/{}"
ODF = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
    for prefix in "office text table draw style svg meta manifest dc".split()
)


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def part(tag, content, dialect=TRANSITIONAL):
    spaces = {
        "w": ("wordprocessingml", "main"),
        "p": ("presentationml", "main"),
        "a": ("drawingml", "main"),
        "c": ("drawingml", "chart"),
        "dgm": ("drawingml", "diagram"),
        "m": ("officeDocument", "math"),
        "r": ("officeDocument", "relationships"),
        "mc": ("markup-compatibility", ""),
    }
    declared = " ".join(f'xmlns:{key}="{dialect.format(*at)}"' for key, at in spaces.items())
    return f"<{tag} {declared}>{content}</{tag}>"


def links(targets, dialect=TRANSITIONAL):
    """From each link's id, which is its kind and perhaps a digit, to its target."""
    kinds = dialect.format("officeDocument", "relationships")
    listed = "".join(
        f'<Relationship Id="{key}" Type="{kinds}/{key.rstrip("0123456789")}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for key, target in targets.items()
    )
    space = TRANSITIONAL.format("package", "relationships")
    return f'<Relationships xmlns="{space}">{listed}</Relationships>'


def _package(main, dialect=TRANSITIONAL):
    types = TRANSITIONAL.format("package", "content-types")
    return {
        "[Content_Types].xml": f'<Types xmlns="{types}"/>',
        "_rels/.rels": links({"officeDocument": main, "core-properties": "/core.xml"}, dialect),
        "core.xml": '<coreProperties xmlns:dc="http://purl.org/dc/elements/1.1/">'
        "<dc:title>Terms</dc:title><dc:creator>Ada</dc:creator></coreProperties>",
    }


def docx(body, dialect=TRANSITIONAL, files=None, addresses=None, **parts):
    """`parts` are by kind, as in `styles=` or `header2=`. `files` are linked by their names."""
    files = {f"{k}.xml": part(f"w:{k}", v, dialect) for k, v in parts.items()} | (files or {})
    targets = {name.split(".")[0]: name for name in files} | (addresses or {})
    return zipped(
        {
            **_package("word/document.xml", dialect),
            "word/document.xml": part("w:document", f"<w:body>{body}</w:body>", dialect),
            "word/_rels/document.xml.rels": links(targets, dialect),
            **{f"word/{name}": content for name, content in files.items()},
        }
    )


def pptx(*slides, notes=None, files=None):
    """The slides' parts are named in the opposite order. Notes and `files` are the first one's."""
    names = {f"slide{n}": f"slides/slide{len(slides) - n}.xml" for n in range(len(slides))}
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="{key}"/>' for n, key in enumerate(names))
    files = (files or {}) | ({"notesSlide.xml": part("p:notes", notes)} if notes else {})
    return zipped(
        {
            **_package("ppt/presentation.xml"),
            "ppt/presentation.xml": part("p:presentation", f"<p:sldIdLst>{listed}</p:sldIdLst>"),
            "ppt/_rels/presentation.xml.rels": links(names),
            f"ppt/slides/_rels/slide{len(slides)}.xml.rels": links(
                {name.split(".")[0]: f"../{name}" for name in files}
            ),
            **{f"ppt/{name}": content for name, content in files.items()},
            **{
                f"ppt/{name}": part("p:sld", f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>")
                for name, shapes in zip(names.values(), slides, strict=True)
            },
        }
    )


def smart_art():
    """A chief over two teams, stored in another order than it is shown."""
    points = "".join(
        f'<dgm:pt modelId="{name}"><dgm:t><a:p><a:r><a:t>{name}</a:t></a:r></a:p></dgm:t></dgm:pt>'
        for name in ("Sales", "Chief", "Legal")
    )
    ties = "".join(
        f'<dgm:cxn srcId="{above}" destId="{below}" srcOrd="{place}"/>'
        for above, below, place in (("0", "Chief", 0), ("Chief", "Sales", 1), ("Chief", "Legal", 0))
    )
    return part("dgm:dataModel", f'<dgm:pt modelId="0"/>{points}<dgm:cxnLst>{ties}</dgm:cxnLst>')


def odt(body, styles="", pages="", manifest="", files=None):
    return zipped(
        {
            **(files or {}),
            "mimetype": "application/vnd.oasis.opendocument.text",
            "META-INF/manifest.xml": f"<manifest:manifest {ODF}>{manifest}</manifest:manifest>",
            "content.xml": f"<office:document-content {ODF}><office:body><office:text>{body}"
            "</office:text></office:body></office:document-content>",
            "styles.xml": f"<office:document-styles {ODF}><office:styles>{styles}</office:styles>"
            f"<office:master-styles><style:master-page>{pages}</style:master-page>"
            "</office:master-styles></office:document-styles>",
            "meta.xml": f"<office:document-meta {ODF}><office:meta><dc:title>Terms</dc:title>"
            "<meta:initial-creator>Ada</meta:initial-creator><dc:creator>Bob</dc:creator>"
            "</office:meta></office:document-meta>",
        }
    )


def epub(*chapters, contents="", encrypted=None, files=None):
    """The chapters are stored and listed last first, under names that need escaping."""
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{n}" href="text/part%20{n}.xhtml" media-type="application/xhtml+xml"/>'
        for n in reversed(numbers)
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    members = {
        **(files or {}),
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book/all.opf"/></container>',
        "book/all.opf": '<package xmlns:dc="http://purl.org/dc/elements/1.1/"><metadata>'
        "<dc:title>Terms</dc:title><dc:creator>Ada</dc:creator><dc:creator>Bob</dc:creator>"
        f'</metadata><manifest>{items}<item id="n" href="nav.xml" properties="nav"/></manifest>'
        f"<spine>{spine}</spine></package>",
        "book/nav.xml": f'<html xmlns:epub="http://www.idpf.org/2007/ops">{contents}</html>',
        **{
            f"book/text/part {n}.xhtml": f"<html><title/><body>{chapters[n]}</body></html>"
            for n in reversed(numbers)
        },
    }
    if encrypted:
        members["META-INF/encryption.xml"] = f'<e><CipherReference URI="{encrypted}"/></e>'
    return zipped(members)


def ole(name, content=b""):
    return container({name: content.ljust(4096, b"\0")})


def container(tree):
    """An OLE file of up to 64 KB. A value of `tree` is a stream's bytes, or another such tree."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE
    table, sectors, small_table, small = [0xFFFFFFFD], bytearray(), [], bytearray()

    def store(content, chains=table, space=sectors, size=512):
        first, count = len(chains), -(-len(content) // size)
        chains += [*range(first + 1, first + count), end][:count]
        space += content.ljust(count * size, b"\0")
        return first if count else end

    def add(members):
        following = free
        for name, content in members.items():
            if isinstance(content, dict):
                entries.append((name, 1, following, add(content), 0, 0))
            else:
                start = store(content, *[] if len(content) >= 4096 else [small_table, small, 64])
                entries.append((name, 2, following, free, start, len(content)))
            following = len(entries) - 1
        return following

    entries = [None]
    entries[0] = ("Root Entry", 5, free, add(tree), store(bytes(small)), len(small))
    directory = b"".join(
        struct.pack(
            "<64sHBB3I36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, *rest
        )
        for name, kind, *rest in entries
    )
    chains = struct.pack(f"<{len(small_table)}I", *small_table)
    places = (store(directory), 0, 4096, store(chains), -(-len(chains) // 512), end, 0, 0)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x9I109I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, *places, *[free] * 108
    )
    return header + struct.pack("<128I", *table, *[free] * (128 - len(table))) + sectors


def with_password(data, password):
    from msoffcrypto.format.ooxml import OOXMLFile

    # msoffcrypto writes a broken container for a package of under 4,096 bytes.
    padded = zipped({**unzipped(data), "padding": random.Random(0).randbytes(5000)})
    locked = io.BytesIO()
    OOXMLFile(io.BytesIO(padded)).encrypt(password, locked)
    return locked.getvalue()


def spans(document, kind):
    return [document.text[span.start : span.end] for span in getattr(document, kind)]


def outline(document):
    assert spans(document, "headings") == [heading.title for heading in document.headings]
    return [(heading.level, heading.title) for heading in document.headings]
