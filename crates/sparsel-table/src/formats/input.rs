//! Opening an input and detecting its format: files, pipes, gzip and text encodings.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use memchr::memchr_iter;

use crate::error::{ErrorKind, bail};
use crate::limits;
use crate::names::quote_text;
use crate::options::ReadOptions;

/// The start of a text file is examined until it holds this many bytes and lines.
const HEAD_BYTES: usize = 128 << 10;
const HEAD_LINES: usize = 12;

pub(super) type Stream = Box<dyn Read + Send>;

/// Bytes whose format is still unknown.
pub(super) struct Input {
    stream: Stream,
    /// Set only for an uncompressed regular file, which supports random access.
    path: Option<PathBuf>,
    /// The file's size, and how much of it has been read.
    size: Option<u64>,
    bytes_read: Arc<AtomicU64>,
}

pub(super) enum Content {
    Text(TextInput),
    Workbook(Bytes),
    Parquet(Seekable),
    Arrow(ArrowInput),
}

/// The two variants of Arrow's IPC format.
pub(super) enum ArrowInput {
    File(Seekable),
    Stream(Stream),
}

pub(super) enum Seekable {
    File(PathBuf),
    Memory(Bytes),
}

/// Text in UTF-8, which has yet to be validated.
pub(super) struct TextInput {
    pub(super) head: Vec<u8>,
    /// What follows the head, or `None` if the head is all there is.
    pub(super) rest: Option<Stream>,
    /// The estimated ratio of the text's total length to that of `head`.
    pub(super) scale: Option<f64>,
    /// Whether the text is transcoded, in which case U+FFFD replaces undecodable bytes.
    pub(super) is_transcoded: bool,
}

impl TextInput {
    /// Returns the text from byte `offset` on.
    pub(super) fn into_stream(self, offset: usize) -> Stream {
        let mut head = Cursor::new(self.head);
        head.set_position(offset as u64);
        Box::new(head.chain(self.rest.unwrap_or_else(|| Box::new(io::empty()))))
    }
}

impl Input {
    pub(super) fn open(path: &Path) -> Result<Self, ErrorKind> {
        let (stream, size): (Stream, _) = if path == Path::new("-") {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            (Box::new(file), metadata.is_file().then_some(metadata.len()))
        };
        let bytes_read = Arc::<AtomicU64>::default();
        let stream = Box::new(CountingReader { stream, count: Arc::clone(&bytes_read) });
        Ok(Self { stream, path: size.map(|_| path.to_owned()), size, bytes_read })
    }

    pub(super) fn detect_format(mut self, options: &ReadOptions) -> Result<Content, ErrorKind> {
        let mut magic = self.peek()?;
        if magic.starts_with(b"\x1f\x8b") {
            let stream = MultiGzDecoder::new(BufReader::with_capacity(4 << 10, self.stream));
            self.stream = Box::new(LimitedGzipReader {
                stream,
                compressed_bytes: Arc::clone(&self.bytes_read),
                decompressed_bytes: 0,
            });
            self.path = None;
            magic = self.peek()?;
        }
        Ok(match magic.as_slice() {
            // A binary footer or page header follows the magic bytes, whereas text follows a CSV column named
            // PAR1.
            [b'P', b'A', b'R', b'1', next, ..] if *next < b' ' && !next.is_ascii_whitespace() => {
                Content::Parquet(self.into_seekable()?)
            }
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => {
                Content::Arrow(ArrowInput::File(self.into_seekable()?))
            }
            [0xff, 0xff, 0xff, 0xff, ..] => Content::Arrow(ArrowInput::Stream(self.stream)),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Content::Workbook(self.into_memory()?),
            [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [0xfd, b'7', b'z', b'X', ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', ..] => {
                bail!("it is compressed, but not with gzip; unpack it, or pipe it in and name the file -")
            }
            _ => Content::Text(self.into_text(options)?),
        })
    }

    /// Returns the first 8 bytes without consuming them.
    fn peek(&mut self) -> Result<Vec<u8>, ErrorKind> {
        let mut magic = Vec::new();
        self.stream.by_ref().take(8).read_to_end(&mut magic)?;
        let rest = std::mem::replace(&mut self.stream, Box::new(io::empty()));
        self.stream = Box::new(Cursor::new(magic.clone()).chain(rest));
        Ok(magic)
    }

    fn into_seekable(mut self) -> Result<Seekable, ErrorKind> {
        self.path
            .take()
            .map_or_else(|| self.into_memory().map(Seekable::Memory), |path| Ok(Seekable::File(path)))
    }

    fn into_memory(self) -> Result<Bytes, ErrorKind> {
        limits::check_decompressed_size(self.size.unwrap_or(0))?;
        let mut bytes = Vec::new();
        self.stream.take(limits::MAX_DECOMPRESSED_BYTES + 1).read_to_end(&mut bytes)?;
        limits::check_decompressed_size(bytes.len() as u64)?;
        Ok(bytes.into())
    }

    fn into_text(self, options: &ReadOptions) -> Result<TextInput, ErrorKind> {
        let encoding =
            options.encoding.as_deref().map(find_encoding).transpose()?.filter(|&encoding| encoding != UTF_8);
        let mut builder = DecodeReaderBytesBuilder::new();
        let mut rest = builder
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(encoding.is_none())
            .strip_bom(true)
            .build(self.stream);

        let min_line_count = HEAD_LINES.saturating_add(options.header_line.unwrap_or(0));
        let mut head = Vec::new();
        let mut line_count = 0;
        let mut is_complete = false;
        while !is_complete && line_count < min_line_count && head.len() <= limits::MAX_LINE_BYTES {
            let start = head.len();
            head.reserve(HEAD_BYTES);
            is_complete = rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)? < HEAD_BYTES;
            line_count += count_lines(&head[start..]);
        }
        let bytes_read = self.bytes_read.load(Ordering::Relaxed) as f64;
        let scale = if is_complete { Some(1.0) } else { self.size.map(|size| size as f64 / bytes_read) };
        let rest = (!is_complete).then(|| Box::new(rest) as Stream);
        Ok(TextInput { head, rest, scale, is_transcoded: encoding.is_some() })
    }
}

fn find_encoding(label: &str) -> Result<&'static Encoding, ErrorKind> {
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        Some(encoding) => Ok(encoding),
        None => bail!(
            "--encoding {} is not known; examples are windows-1252, utf-16le, shift_jis and gbk",
            quote_text(label)
        ),
    }
}

/// A reader that counts the bytes read from it.
struct CountingReader {
    stream: Stream,
    count: Arc<AtomicU64>,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.stream.read(buffer)?;
        self.count.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}

/// A gzip reader that fails when the compression ratio exceeds the limit.
struct LimitedGzipReader<R> {
    stream: R,
    compressed_bytes: Arc<AtomicU64>,
    decompressed_bytes: u64,
}

impl<R: Read> Read for LimitedGzipReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.stream.read(buffer)?;
        self.decompressed_bytes += len as u64;
        if self.decompressed_bytes
            > limits::GZIP_EXEMPT_BYTES
                .max(limits::MAX_COMPRESSION_RATIO * self.compressed_bytes.load(Ordering::Relaxed))
        {
            let max_ratio = limits::MAX_COMPRESSION_RATIO;
            let message =
                format!("it unpacks to over {max_ratio} times its size, which is the limit; unpack it first");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        Ok(len)
    }
}

/// Counts the line terminators in `text`: LF, CRLF or CR.
pub(super) fn count_lines(text: &[u8]) -> usize {
    let lone_carriage_returns =
        memchr_iter(b'\r', text).filter(|&offset| text.get(offset + 1) != Some(&b'\n'));
    memchr_iter(b'\n', text).count() + lone_carriage_returns.count()
}
