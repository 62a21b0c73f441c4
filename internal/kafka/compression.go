package kafka

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/segmentio/kafka-go/compress"
)

// maxInflated bounds one decompressed batch, in bytes. Kafka's own limit is about 1 MiB by default.
const maxInflated = 64 << 20

var errDecompress = errors.New("the batch does not decompress within its limit")

// decompress returns data itself if it is not compressed. Otherwise it grows buf and decompresses into that.
func decompress(codec int16, data []byte, buf *[]byte) ([]byte, error) {
	switch c := compress.Compression(codec); c {
	case compress.None:
		return data, nil
	case compress.Snappy:
		return decompressSnappy(data, buf)
	case compress.Gzip, compress.Lz4, compress.Zstd:
		r := c.Codec().NewReader(bytes.NewReader(data))
		defer r.Close()
		out := bytes.NewBuffer((*buf)[:0])
		n, err := out.ReadFrom(io.LimitReader(r, maxInflated+1))
		if err != nil || n > maxInflated {
			return nil, errDecompress
		}
		*buf = out.Bytes()
		return *buf, nil
	default:
		return nil, errDecompress
	}
}

// decompressSnappy avoids kafka-go's snappy reader, which allocates whatever size a frame claims.
func decompressSnappy(data []byte, buf *[]byte) ([]byte, error) {
	const maxRatio = 32 // more than the format can reach
	for {
		out, err := xerial.DecodeCapped((*buf)[:0], data)
		atLimit := cap(*buf) >= min(maxInflated, maxRatio*len(data))
		if atLimit || !errors.Is(err, xerial.ErrDstTooSmall) {
			return out, err
		}
		*buf = make([]byte, 0, min(maxInflated, max(4*cap(*buf), 4*len(data))))
	}
}
