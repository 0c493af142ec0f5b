package send

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// maxEncodings is how many compressions of one body are undone.
const maxEncodings = 3

// decompress undoes the compressions that nobody asked for, or says that it cannot.
// As browsers do, it ignores what is no compression, such as "identity" or "utf-8".
func (c *collector) decompress(call context.Context) {
	r := &c.response
	encodings := strings.Split(strings.ToLower(strings.Join(r.encodings, ",")), ",")
	if len(encodings) > maxEncodings {
		c.dropUnreadable(fmt.Sprintf("%d encodings", len(encodings)))
		return
	}
	for _, name := range slices.Backward(encodings) {
		name = strings.TrimSpace(name)
		switch name {
		case "gzip", "x-gzip":
			// Without gzip's header, something on the way has unpacked it already.
			if unpacked, err := gzip.NewReader(bytes.NewReader(r.Body)); err == nil {
				c.replaceBody(call, unpacked)
			}
		case "deflate":
			unpacked, err := zlib.NewReader(bytes.NewReader(r.Body))
			if err != nil { // RFC 9110, 8.4.1.2: some servers leave out the zlib wrapper
				unpacked = flate.NewReader(bytes.NewReader(r.Body))
			}
			c.replaceBody(call, unpacked)
		case "br", "zstd", "compress", "x-compress", "dcb", "dcz", "aes128gcm":
			c.dropUnreadable("the Content-Encoding " + name)
			return
		}
	}
}

// replaceBody reads the body anew, within the same limits.
func (c *collector) replaceBody(call context.Context, unpacked io.Reader) {
	plain := &collector{}
	plain.start(call, c.config, &Request{Method: http.MethodGet}, plain)
	_, err := io.Copy(plain, unpacked)
	plain.close()
	c.release()
	c.reserved = plain.reserved
	r := &c.response
	r.Body = plain.response.Body
	r.Size = plain.response.Size
	r.Cut = cmp.Or(r.Cut, plain.response.Cut)
	if err != nil && r.Cut == "" {
		r.breakOff(c.method, "its compression is broken")
	}
}

// dropUnreadable names a body in place of passing it off as its Content-Type.
// A read has then failed, but a write is as done as its status says.
func (c *collector) dropUnreadable(encoding string) {
	r := &c.response
	r.Remarks = append(r.Remarks, fmt.Sprintf("Its body of %d bytes has %s, which was not asked for and cannot be read.", r.Size, encoding))
	r.Failed = r.Failed || Safe(c.method)
	r.Body = nil
	c.release()
}
