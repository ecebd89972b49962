package publish

import (
	"context"
	"fmt"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/drydock/drydock/internal/git"
)

// signer is who a commit is from, and how it is signed, if it is.
type signer struct {
	author, committer git.Person
	key               string         // An integration's.
	user              *git.Committer // Whose own git signs.
}

// chooseSigner settles that. account is the credential's, and user is zero on a server. Without an integration the
// commit is the user's own. With one it is its account's, and if only the user can sign it, they are its committer:
// a forge checks a signature against the committer's keys.
func chooseSigner(account git.Person, key string, integrated bool, user git.Committer) signer {
	s := signer{author: account, committer: account, key: key}
	if key != "" {
		return s
	}
	if user.Signs {
		s.user = &user
	}
	if user.Name == "" || user.Email == "" {
		return s
	}
	if !integrated {
		s.author = user.Person
	}
	if !integrated || user.Signs {
		s.committer = user.Person
	}
	return s
}

func (d *destination) signer(ctx context.Context) (signer, error) {
	account, err := d.grant.Author(ctx, d.api)
	if err != nil {
		return signer{}, err
	}
	var user git.Committer
	if d.job.Fetcher.Personal {
		user, err = git.UserCommitter(ctx, ".", d.address)
	}
	return chooseSigner(account, d.grant.SigningKey, d.integrated, user), err
}

func (s signer) signs() bool { return s.key != "" || s.user != nil }

// sign stores a signed copy of a commit in repo, and returns its id. With no way to sign, that is the commit's own.
func (s signer) sign(ctx context.Context, repo git.Repo, id string) (string, error) {
	if !s.signs() {
		return id, nil
	}
	objects := filesystem.NewStorage(osfs.New(repo.GitDir), cache.NewObjectLRUDefault())
	defer objects.Close()
	c, err := object.GetCommit(objects, plumbing.NewHash(id))
	if err != nil {
		return "", err
	}
	if s.user != nil {
		return s.signAsUser(ctx, repo, git.Commit{Tree: c.TreeHash.String(), Parent: c.ParentHashes[0].String(), Time: c.Author.When, Message: c.Message})
	}
	if c.PGPSignature, err = sshSignature(c, s.key); err != nil {
		return "", fmt.Errorf("sign the commit: %w", err)
	}
	signed, err := put(objects, c)
	return signed.String(), err
}

func (s signer) signAsUser(ctx context.Context, repo git.Repo, c git.Commit) (string, error) {
	c.Author, c.Committer = s.author, s.committer
	id, err := s.user.Sign(ctx, repo, c)
	if git.ExitCode(err) > 0 {
		err = &git.RemoteError{Fault: git.Unusable, Err: fmt.Errorf("your git settings ask for signed commits, and signing failed; unlock the key, since it cannot be asked for here: %w", err)}
	}
	return id, err
}

// try signs a commit of nothing, so that a locked or missing key of the user's is found before an agent is paid.
func (s signer) try(ctx context.Context, empty git.Repo) error {
	if s.user == nil {
		return nil
	}
	tree, err := empty.Line(ctx, "mktree")
	if err != nil {
		return err
	}
	_, err = s.signAsUser(ctx, empty, git.Commit{Tree: tree, Time: time.Now(), Message: "Drydock checks that it can sign\n"})
	return err
}

func sshSignature(c *object.Commit, privateKey string) (string, error) {
	key, err := ssh.ParsePrivateKey([]byte(privateKey))
	if err != nil {
		return "", err
	}
	var encoded plumbing.MemoryObject
	if err := c.EncodeWithoutSignature(&encoded); err != nil {
		return "", err
	}
	content, err := encoded.Reader()
	if err != nil {
		return "", err
	}
	signature, err := sshsig.Sign(content, key, sshsig.HashSHA512, "git")
	if err != nil {
		return "", err
	}
	return string(sshsig.Armor(signature)), nil
}
