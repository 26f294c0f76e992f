"""The smallest OpenDocument spreadsheet that a reader takes."""

import zipfile


def ods_cell(text, attributes=""):
    start = f'<table:table-cell office:value-type="string"{attributes}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def write_ods(path, *rows):
    sheet = f'<table:table table:name="data">{"".join(rows)}</table:table>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        archive.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
