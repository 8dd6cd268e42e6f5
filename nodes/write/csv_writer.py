"""The `csv_writer` node."""

from nodes.write.formats.table import CsvFile
from nodes.write.row_writer import RowWriter


class CsvWriter(RowWriter):
    """Write any message as a CSV row that starts with `frame,time`; a tuple of records gives a row each."""

    _format = CsvFile
    _extension = ".csv"

    def close(self) -> None:
        if isinstance(self._rows, CsvFile):
            fields = (name for each in self.context.inputs.values() for name in each.fields)
            self._rows.name_columns(name.replace(".", "_") for name in fields)
        super().close()
