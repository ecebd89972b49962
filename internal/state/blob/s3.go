package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// partSize bounds an upload's memory, and with S3's 10,000 parts, a blob at 156 GiB.
	partSize = 16 << 20
	// maxTries outlasts a restart of the store: the client waits up to a second between tries.
	maxTries = 120
)

// ErrBadURL is returned, wrapped, for a URL that names no bucket. It never quotes the URL, which holds a key.
var ErrBadURL = errors.New("write it like s3://KEY:SECRET@host:9000/bucket, with ?tls=false for plain HTTP, and special characters in the secret percent-encoded")

// S3 is a Store in a bucket of any S3 store. It uses only plain S3 calls.
type S3 struct {
	client         *minio.Client
	bucket, prefix string
	// fresh is how lately a blob must have been modified for Touch to leave it, since touching is a copy.
	fresh time.Duration
}

// OpenS3 opens the store at s3://[KEY:SECRET@]host[:port]/bucket[/prefix][?tls=false&region=R], and makes
// its bucket if that is missing. Without a key it uses AWS's variables, file or instance role.
func OpenS3(ctx context.Context, address string) (*S3, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "s3" || u.Host == "" || strings.Trim(u.Path, "/") == "" {
		return nil, ErrBadURL
	}
	options := &minio.Options{Secure: true, MaxRetries: maxTries}
	for name, values := range u.Query() {
		switch strings.ToLower(name) {
		case "tls":
			if options.Secure, err = strconv.ParseBool(values[0]); err != nil {
				return nil, fmt.Errorf("tls is true or false; %w", ErrBadURL)
			}
		case "region":
			options.Region = values[0]
		default:
			return nil, fmt.Errorf("its options are tls and region; %w", ErrBadURL)
		}
	}
	if secret, given := u.User.Password(); given {
		options.Creds = credentials.NewStaticV4(u.User.Username(), secret, "")
	} else {
		options.Creds = credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}, &credentials.IAM{}})
	}
	s := &S3{fresh: 10 * time.Minute}
	s.bucket, s.prefix, _ = strings.Cut(strings.Trim(u.Path, "/"), "/")
	if s.client, err = minio.New(u.Host, options); err != nil {
		return nil, fmt.Errorf("%v; %w", err, ErrBadURL) //nolint:errorlint // One cause is enough to test for.
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	exists, err := s.client.BucketExists(ctx, s.bucket)
	if err == nil && !exists {
		if err = s.client.MakeBucket(ctx, s.bucket, minio.MakeBucketOptions{Region: options.Region}); minio.ToErrorResponse(err).Code == minio.BucketAlreadyOwnedByYou {
			err = nil // Another replica was first.
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the bucket %s at %s: %w", s.bucket, u.Host, err)
	}
	return s, nil
}

func (s *S3) object(key string) (string, error) {
	if !fs.ValidPath(key) {
		return "", fmt.Errorf("blob key %q: %w", key, fs.ErrInvalid)
	}
	return path.Join(s.prefix, key), nil
}

// Put implements Store.
func (s *S3) Put(ctx context.Context, key string, r io.Reader) error {
	object, err := s.object(key)
	if err != nil {
		return err
	}
	// Most blobs are small, and then one request does, with no buffer of a part's size.
	head, err := io.ReadAll(io.LimitReader(r, partSize))
	if err != nil {
		return fmt.Errorf("store blob %s: %w", key, err)
	}
	body, size := io.Reader(bytes.NewReader(head)), int64(len(head))
	rest := &unbroken{Reader: r}
	if size == partSize {
		body, size = io.MultiReader(body, rest), -1
	}
	if _, err = s.client.PutObject(ctx, s.bucket, object, body, size, minio.PutObjectOptions{PartSize: partSize}); rest.err != nil {
		err = rest.err
	}
	return s3Error(key, err)
}

// unbroken hides a reader's own error from the client, which takes io.ErrUnexpectedEOF for the end of the
// data and would store the part that it got.
type unbroken struct {
	io.Reader
	err error
}

func (u *unbroken) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		u.err, err = err, io.ErrClosedPipe
	}
	return n, err
}

// Open implements Store.
func (s *S3) Open(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	object, err := s.object(key)
	if err != nil {
		return nil, err
	}
	r := &s3Reader{ctx: ctx, store: s, object: object}
	return r, s3Error(key, r.get())
}

// s3Reader reads one object with one request, until it seeks elsewhere or the connection breaks.
type s3Reader struct {
	ctx          context.Context
	store        *S3
	object, etag string
	size, offset int64
	body         io.ReadCloser
	bodyAt       int64
}

func (r *s3Reader) get() error {
	var options minio.GetObjectOptions
	if r.etag != "" {
		if err := r.Close(); err != nil {
			return err
		}
		if err := options.SetMatchETag(r.etag); err != nil {
			return err
		}
		if err := options.SetRange(r.offset, r.size-1); err != nil {
			return err
		}
	}
	body, info, _, err := minio.Core{Client: r.store.client}.GetObject(r.ctx, r.store.bucket, r.object, options)
	if err != nil {
		return err
	}
	r.body, r.bodyAt = body, r.offset
	if r.etag == "" {
		r.etag, r.size = info.ETag, info.Size
	}
	return nil
}

func (r *s3Reader) Read(p []byte) (n int, err error) {
	for range 3 {
		if r.offset >= r.size {
			return 0, io.EOF
		}
		if r.body == nil || r.bodyAt != r.offset {
			if err := r.get(); err != nil {
				return 0, s3Error(r.object, err)
			}
		}
		n, err = r.body.Read(p)
		r.offset, r.bodyAt = r.offset+int64(n), r.bodyAt+int64(n)
		if err != nil {
			_ = r.Close()
		}
		if n > 0 || err == nil {
			return n, nil
		}
	}
	return 0, fmt.Errorf("blob %s: the connection keeps breaking: %v", r.object, err) //nolint:errorlint // It must not pass for the end.
}

func (r *s3Reader) Seek(offset int64, whence int) (int64, error) {
	if offset += map[int]int64{io.SeekCurrent: r.offset, io.SeekEnd: r.size}[whence]; offset < 0 {
		return 0, fmt.Errorf("seek in blob %s: %w", r.object, fs.ErrInvalid)
	}
	r.offset = offset
	return offset, nil
}

func (r *s3Reader) Close() error {
	if r.body != nil {
		_, r.body = r.body.Close(), nil
	}
	return nil
}

// Stat implements Store.
func (s *S3) Stat(ctx context.Context, key string) (Info, error) {
	object, err := s.object(key)
	if err != nil {
		return Info{}, err
	}
	info, err := s.client.StatObject(ctx, s.bucket, object, minio.StatObjectOptions{})
	return Info{Key: key, Size: info.Size, Modified: info.LastModified}, s3Error(key, err)
}

// Delete implements Store.
func (s *S3) Delete(ctx context.Context, key string) error {
	object, err := s.object(key)
	if err != nil {
		return err
	}
	return s3Error(key, s.client.RemoveObject(ctx, s.bucket, object, minio.RemoveObjectOptions{}))
}

// List implements Store.
func (s *S3) List(ctx context.Context, prefix string) iter.Seq2[Info, error] {
	below := func(dir string) string { return strings.TrimPrefix(path.Join(s.prefix, dir, "x"), "/") }
	root, dir := strings.TrimSuffix(below("."), "x"), strings.TrimSuffix(below(prefix), "x")
	return func(yield func(Info, error) bool) {
		for o := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: dir, Recursive: true}) {
			if !yield(Info{Key: strings.TrimPrefix(o.Key, root), Size: o.Size, Modified: o.LastModified}, s3Error(prefix, o.Err)) || o.Err != nil {
				return
			}
		}
		if ctx.Err() != nil { // The client ends such a listing as if it were whole.
			yield(Info{}, context.Cause(ctx))
		}
	}
}

func s3Error(key string, err error) error {
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return named(key, err)
}
