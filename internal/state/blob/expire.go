package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/drydock/drydock/internal/base/sleep"
)

// S3 has no lock, and cannot delete an object only if it is old. So Expire and Touch each write before
// they read. Expire posts a notice, and then looks at the blob's age. Touch renews the blob, waits until it
// has no notice, and then looks whether it is still there. Whichever is second sees what the first did.
const (
	noticePrefix = "collecting"
	// expireTime bounds what Expire does under its notice.
	expireTime = 30 * time.Second
	// noticeLife is when a notice counts as that of a collector that died. It allows for clocks that differ.
	noticeLife = 3 * time.Minute
)

// deleteIfOlder is Expire for a caller that keeps Touch from succeeding meanwhile.
func deleteIfOlder(ctx context.Context, s Store, key string, cutoff time.Time) (bool, error) {
	info, err := s.Stat(ctx, key)
	if err != nil || !info.Modified.Before(cutoff) {
		return false, err
	}
	err = s.Delete(ctx, key)
	return err == nil, err
}

// Expire implements Store.
func (s *S3) Expire(ctx context.Context, key string, cutoff time.Time) (removed bool, err error) {
	notice := path.Join(noticePrefix, key, rand.Text())
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), expireTime)
		defer cancel()
		err = errors.Join(err, s.Delete(ctx, notice))
	}()
	ctx, cancel := context.WithTimeout(ctx, expireTime)
	defer cancel()
	if err := s.Put(ctx, notice, strings.NewReader("")); err != nil {
		return false, err
	}
	// Of two collectors, the slower could delete what was stored again after the faster had deleted it.
	collectors, err := s.countNotices(ctx, key)
	if err != nil || collectors > 1 {
		return false, err
	}
	return deleteIfOlder(ctx, s, key, cutoff)
}

// countNotices returns how many collectors are at work on a blob, and removes the notices of dead ones.
func (s *S3) countNotices(ctx context.Context, key string) (live int, err error) {
	for notice, err := range s.List(ctx, path.Join(noticePrefix, key)) {
		if err != nil {
			return 0, err
		}
		if time.Since(notice.Modified) < noticeLife {
			live++
		} else if err := s.Delete(ctx, notice.Key); err != nil {
			return 0, err
		}
	}
	return live, nil
}

// Touch implements Store.
func (s *S3) Touch(ctx context.Context, key string) error {
	info, err := s.Stat(ctx, key)
	if err != nil {
		return err
	}
	if time.Since(info.Modified) >= s.fresh {
		if err := s.rewrite(ctx, key, info.Size); err != nil {
			return err
		}
	}
	if err := s.awaitCollectors(ctx, key); err != nil {
		return err
	}
	_, err = s.Stat(ctx, key)
	return err
}

func (s *S3) awaitCollectors(ctx context.Context, key string) error {
	for {
		collectors, err := s.countNotices(ctx, key)
		if err != nil || collectors == 0 {
			return err
		}
		if !sleep.For(ctx, 100*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}

// maxPlainCopy is the largest object that S3 copies in one request.
const maxPlainCopy = 5 << 30

// rewrite copies an object onto itself, which is the only way that S3 has to set its time. Some stores,
// such as Google Cloud Storage, cannot copy in parts, and copy an object of any size whole.
func (s *S3) rewrite(ctx context.Context, key string, size int64) error {
	object := path.Join(s.prefix, key)
	from := minio.CopySrcOptions{Bucket: s.bucket, Object: object}
	to := minio.CopyDestOptions{Bucket: s.bucket, Object: object, ReplaceMetadata: true, UserMetadata: map[string]string{"Touched": time.Now().UTC().Format(time.RFC3339)}}
	if size > maxPlainCopy {
		_, err := s.client.ComposeObject(ctx, to, from)
		if status := minio.ToErrorResponse(err).StatusCode; status != http.StatusNotImplemented && status != http.StatusBadRequest {
			return s3Error(key, err)
		}
	}
	_, err := s.client.CopyObject(ctx, to, from)
	return s3Error(key, err)
}
