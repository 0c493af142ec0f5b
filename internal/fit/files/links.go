// Package files keeps the bytes of files from passing through a model. An argument
// may be text or the handle of an upload, and a large binary result becomes a link.
package files

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/inflight"
)

// Links makes links for the caller of one invocation.
type Links struct {
	store  *filelink.Store
	owner  filelink.Owner
	prefix string
	delay  time.Duration // for which a task's result may wait for its client
}

var errNoLinks = errors.New("links need a server that is reached over HTTP, through mcpmount.NewHandler")

// LinksOf returns the Links of inv, which may be nil, or why there can be none.
func LinksOf(ctx context.Context, inv *inflight.Invocation) (*Links, error) {
	if inv == nil || inv.Files == nil || inv.HTTP == nil {
		return nil, errNoLinks
	}
	prefix, err := inv.Files.Prefix(ctx, inv.HTTP)
	if err != nil {
		return nil, err
	}
	party, network := inflight.Shares(inv.Files.MaxTotalBytes)
	owner := filelink.Owner{Key: inv.Caller.Key, Quotas: []filelink.Quota{{Name: inv.Caller.Party().String(), Bytes: party}}}
	if !inv.Caller.Verified {
		owner.Quotas = append(owner.Quotas, filelink.Quota{Name: "all at " + inv.Caller.Network.String(), Bytes: network})
	}
	return &Links{inv.Files, owner, prefix, inv.ResultLife()}, nil
}

// Download makes a link to the bytes that are then written.
func (l *Links) Download(label filelink.Label) (url string, _ *filelink.Writer, _ error) {
	token, w, err := l.store.NewDownload(l.owner, label, l.delay)
	return l.prefix + token, w, err
}

// Offer returns the sentence that gives a model a download link.
func (l *Links) Offer(url string) string {
	return fmt.Sprintf("For %s, it can be downloaded without a login, by the user or with curl -OJ: %s", l.life(), url)
}

func (l *Links) life() string {
	if l.store.TTL < 2*time.Minute {
		return l.store.TTL.String()
	}
	return fmt.Sprintf("%d minutes", l.store.TTL/time.Minute)
}

// Uploaded returns the file of a handle, if it is that of inv's caller. inv may be nil.
// The error goes after the name of an argument.
func Uploaded(inv *inflight.Invocation, handle string) (*filelink.File, error) {
	if inv == nil || inv.Files == nil {
		return nil, fmt.Errorf("names an upload, but %w", errNoLinks)
	}
	return inv.Files.Uploaded(inv.Caller.Key, handle)
}
