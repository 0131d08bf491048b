//! Arrow IPC files and streams.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::sync::Arc;

use arrow_ipc::reader::{FileReader, StreamReader};

use super::arrays;
use super::batches::{BatchReader, BatchSource};
use crate::error::ErrorKind;
use crate::formats::decode::{ARROW, decode};
use crate::formats::input::{ArrowInput, Seekable};

pub(crate) fn open(input: ArrowInput, part: Option<Arc<str>>) -> Result<BatchSource, ErrorKind> {
    let reader = match input {
        ArrowInput::File(Seekable::File(path)) => open_file(BufReader::new(File::open(path)?))?,
        ArrowInput::File(Seekable::Memory(bytes)) => open_file(Cursor::new(bytes))?,
        ArrowInput::Stream(stream) => {
            Box::new(decode(ARROW, || StreamReader::try_new_buffered(stream, None))?)
        }
    };
    let mut source = BatchSource::new(ARROW, arrays::build_header(&reader.schema())?, None, part);
    source.set_readers(vec![reader]);
    Ok(source)
}

fn open_file(file: impl Read + Seek + Send + 'static) -> Result<BatchReader, ErrorKind> {
    Ok(Box::new(decode(ARROW, || FileReader::try_new(file, None))?))
}
