package skill

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/mcpmount/mcpmount/internal/ext/skills"
)

// What SEP-2640 has every client accept of one skill.
const (
	maxFiles = 512
	maxBytes = 16 << 20
)

// A skill is one folder, read and checked.
type skill struct {
	frontmatter
	folder string
	files  []file
}

type file struct {
	name string // within the skill's folder
	data []byte
}

// readAll returns the skills of fsys, or what is wrong with each.
func readAll(fsys fs.FS) (found []*skill, _ error) {
	folders, err := findFolders(fsys, ".")
	if err != nil {
		return nil, err
	}
	if len(folders) == 0 {
		return nil, errors.New("there is no " + skills.MainFile + "; a skill is a folder that has one, and folders that begin with a dot are not searched")
	}
	var problems []error
	byName := map[string]*skill{}
	for _, folder := range folders {
		s, err := read(fsys, folder)
		switch {
		case err != nil:
			problems = append(problems, err)
		case byName[s.name] != nil:
			problems = append(problems, fmt.Errorf("%s: the name %q is that of %s too", folder, s.name, byName[s.name].folder))
		default:
			byName[s.name] = s
			found = append(found, s)
		}
	}
	return found, errors.Join(problems...)
}

// findFolders returns the outermost folders that have a SKILL.md.
func findFolders(fsys fs.FS, folder string) (found []string, _ error) {
	entries, err := fs.ReadDir(fsys, folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.Name() == skills.MainFile {
			return []string{folder}, nil
		}
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch {
		case isLeftOut(entry):
		case strings.EqualFold(entry.Name(), skills.MainFile):
			return nil, fmt.Errorf("%s must be called %s, in those capitals", name, skills.MainFile)
		case entry.Type()&fs.ModeSymlink != 0 && !isFile(fsys, name): // a link to a file cannot be a skill
			return nil, notRegular(name)
		case entry.IsDir():
			below, err := findFolders(fsys, name)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
	}
	return found, nil
}

// litter is what is hidden, and what editors, file managers and Python leave beside people's files.
var litter = regexp.MustCompile(`(?i)^(\..*|.*~|~\$.*|#.*#|Thumbs\.db|desktop\.ini|Icon\r|__MACOSX|__pycache__)$`)

func isLeftOut(entry fs.DirEntry) bool { return litter.MatchString(entry.Name()) }

func isFile(fsys fs.FS, name string) bool {
	info, err := fs.Stat(fsys, name)
	return err == nil && info.Mode().IsRegular()
}

// notRegular refuses a link, which could lead to any file of the machine.
func notRegular(name string) error {
	return fmt.Errorf("%s is a symbolic link or a special file; put a copy in its place", name)
}

func read(fsys fs.FS, folder string) (*skill, error) {
	names, err := listFiles(fsys, folder)
	if err != nil {
		return nil, err
	}
	s := &skill{folder: folder}
	for _, name := range names {
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return nil, err
		}
		f := file{strings.TrimPrefix(name, folder+"/"), data}
		s.files = append(s.files, f)
		if f.name != skills.MainFile {
			continue
		}
		s.frontmatter, err = parseFrontmatter(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	switch {
	case s.name == "":
		return nil, fmt.Errorf("%s: its %s must be a file", folder, skills.MainFile)
	case folder != "." && s.name != path.Base(folder):
		return nil, fmt.Errorf("%s: the skill is named %q, and its folder must have the same name", folder, s.name)
	}
	return s, nil
}

// listFiles returns the paths of a skill's files. It stops at the limits, before any is read.
func listFiles(fsys fs.FS, folder string) (names []string, _ error) {
	var size int64
	err := fs.WalkDir(fsys, folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == folder:
			return err
		case isLeftOut(entry) && entry.IsDir():
			return fs.SkipDir
		case isLeftOut(entry) || entry.IsDir():
			return nil
		case !entry.Type().IsRegular():
			return notRegular(name)
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		names = append(names, name)
		if len(names) > maxFiles || size > maxBytes {
			return fmt.Errorf("%s: a skill may have %d files and %d MiB in all, and this has more", folder, maxFiles, maxBytes>>20)
		}
		return nil
	})
	return names, err
}
